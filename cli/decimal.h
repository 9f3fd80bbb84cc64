/* Numbers as text, for millions of rows. Each call returns the end of what it wrote, and adds no zero byte.
 */
#ifndef CLI_DECIMAL_H
#define CLI_DECIMAL_H

#include <stdint.h>

enum { MAX_DECIMAL_LENGTH = 24 };

char *write_integer(char *at, int64_t value);

/* Few digits that read back as the same float, whether or not by way of a double. */
char *write_float(char *at, float value);

#endif
