#include "import/table.h"

#include "import/place.h"

#include <stdio.h>

const table_layout ray_layout = {.required = 6,
                                 .count = 8,
                                 .names = {"ox", "oy", "oz", "dx", "dy", "dz", "tmin", "tmax"},
                                 .defaults = {[7] = INFINITY}};
const table_layout point_layout = {.required = 3, .count = 3, .names = {"x", "y", "z"}};

rk_status table_from_memory(rk_context *ctx, const void *bytes, size_t size, const table_layout *layout,
                            table *out)
{
    *out = (table){.layout = layout};
    if (size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0)
        return read_npy(bytes, size, out);
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return RK_FAIL(RK_BAD_FORMAT, "it is a zip archive, such as .npz or .xlsx; save it as .npy or CSV");
    return read_delimited(ctx, bytes, size, out);
}

rk_status table_open(rk_context *ctx, const char *path, const table_layout *layout, table *out)
{
    *out = (table){0};
    RK_TRY(source_open(path, &out->file));
    source file = out->file;
    rk_status status = table_from_memory(ctx, file.bytes, file.size, layout, out);
    out->file = file;
    TRY_AT(status, "%s", source_name(path));
    return RK_OK;
}

void table_close(table *numbers)
{
    source_close(&numbers->file);
    list_free(&numbers->parsed);
}

const char *describe_row(const table_layout *layout, char phrase[RK_MESSAGE_SIZE])
{
    bool has_optional = layout->required < layout->count;
    char *at = phrase + sprintf(phrase, "%zu", layout->required);
    if (has_optional)
        at += sprintf(at, " or %zu", layout->count);
    for (size_t i = 0; i < layout->count; i++)
        at += sprintf(at, "%s%s",
                      i == 0                  ? " numbers ("
                      : i == layout->required ? "[,"
                                              : ",",
                      layout->names[i]);
    sprintf(at, "%s)", has_optional ? "]" : "");
    return phrase;
}
