/* Decimal numbers, read exactly and whatever the locale. */
#ifndef IMPORT_NUMBER_H
#define IMPORT_NUMBER_H

#include <stdint.h>

/* Each returns the end of the number that starts at `at`, or NULL if none does. */

/* The nearest double. Takes a sign, ".5", "5.", an exponent, "inf", "infinity" and "nan". */
const char *parse_real(const char *at, const char *end, double *out);

/* Up to 18 digits, after a sign. */
const char *parse_integer(const char *at, const char *end, int64_t *out);

#endif
