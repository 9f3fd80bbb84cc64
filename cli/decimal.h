/* Numbers as text, for millions of rows. Each call returns the end of what it wrote, and adds no zero byte.
 */
#ifndef CLI_DECIMAL_H
#define CLI_DECIMAL_H

#include <stdint.h>

/* A call may scribble on all of its room. */
enum { MAX_DECIMAL_LENGTH = 24, DECIMAL_ROOM = 48 };

char *write_integer(char *at, int64_t value);

/* Few digits that read back as the same float, whether or not by way of a double. */
char *write_float(char *at, float value);

/* Digits that read back as the same double: the fewest, if it lies between 1e-10 and 1e15. */
char *write_double(char *at, double value);

#endif
