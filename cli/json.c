#include "cli/json.h"

#include "cli/terminal.h"

#include <stdlib.h>

json_t *name_to_json(const char *name)
{
    json_t *string = json_string(name);
    char *copy = string ? NULL : strdup(name);
    if (!copy)
        return string;
    for (char *at = copy; *at; at++)
        *at = (uint8_t)*at < 0x80 ? *at : '?';
    string = json_string(copy);
    free(copy);
    return string;
}

json_t *vector_to_json(const double xyz[3])
{
    return json_pack("[fff]", xyz[0], xyz[1], xyz[2]);
}

rk_status print_json(json_t *value)
{
    if (!value)
        return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory for the JSON");
    clear_progress();
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
    return RK_OK;
}
