/* The strings of JSON: their escapes, and their UTF-8. */
#ifndef IMPORT_JSON_STRING_H
#define IMPORT_JSON_STRING_H

#include "import/text.h"

/* From the opening quote to past the closing one. `out` has room for the rest of the text, and gets a zero
 * byte after the string. */
rk_status json_read_string(text *in, char *out, size_t *length);

#endif
