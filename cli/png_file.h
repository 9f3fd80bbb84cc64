/* Pictures as PNG files. */
#ifndef CLI_PNG_FILE_H
#define CLI_PNG_FILE_H

#include "cli/options.h"

enum { MAX_PICTURE_SIDE = 16384 };

/* Parses "WIDTHxHEIGHT", or one number for a square, into uint32_t[2]. */
option_parser as_picture_size;

/* `pixels` holds rows of red, green and blue bytes, from the top. */
rk_status write_png(const char *path, const uint8_t *pixels, uint32_t width, uint32_t height);

#endif
