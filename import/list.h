/* Growing arrays. All zeros is an empty list. */
#ifndef IMPORT_LIST_H
#define IMPORT_LIST_H

#include "base/compiler.h"
#include "base/status.h"

typedef struct {
    void *data;
    size_t size, capacity; /* in bytes */
} list;

#define LIST_COUNT(items, type) ((items).size / sizeof(type))

/* Makes room for `size` more bytes. */
rk_status list_reserve(list *items, size_t size);
/* Gives back the room that is not used. The data may move. */
void list_trim(list *items);
void list_free(list *items);

static inline rk_status list_append(list *items, const void *data, size_t size)
{
    if (RK_RARELY(!items->data || size > items->capacity - items->size))
        RK_TRY(list_reserve(items, size));
    memcpy((char *)items->data + items->size, data, size);
    items->size += size;
    return RK_OK;
}

#endif
