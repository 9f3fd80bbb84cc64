#include "import/list.h"

#include <stdlib.h>

rk_status list_grow(list *items, size_t size)
{
    size_t capacity = RK_MAX(items->size + size, 2 * items->capacity + 64);
    void *data = size <= SIZE_MAX / 4 ? realloc(items->data, capacity) : NULL;
    if (!data)
        return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory: cannot get %zu more bytes", size);
    items->data = data;
    items->capacity = capacity;
    return RK_OK;
}

void list_trim(list *items)
{
    void *data = items->size ? realloc(items->data, items->size) : NULL;
    if (data)
        *items = (list){data, items->size, items->size};
}

void list_free(list *items)
{
    free(items->data);
    *items = (list){0};
}
