/* Small additions to Jansson. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include "cli/command.h"

#include <jansson.h>

/* A string. If the name is not UTF-8, each byte outside ASCII becomes '?'. */
json_t *name_to_json(const char *name);

json_t *vector_to_json(const double xyz[3]);

/* Prints the value on standard output, and releases it. NULL means that making it ran out of memory. */
rk_status print_json(json_t *value);

#endif
