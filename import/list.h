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

/* The slow part of list_reserve. */
rk_status list_grow(list *items, size_t size);
/* Gives back the room that is not used. The data may move. */
void list_trim(list *items);
void list_free(list *items);

/* Makes room for `size` more bytes. */
static inline rk_status list_reserve(list *items, size_t size)
{
    return RK_RARELY(!items->data || size > items->capacity - items->size) ? list_grow(items, size) : RK_OK;
}

/* Where the next item goes. */
static inline void *list_end(const list *items)
{
    return (char *)items->data + items->size;
}

static inline rk_status list_append(list *items, const void *data, size_t size)
{
    RK_TRY(list_reserve(items, size));
    memcpy(list_end(items), data, size);
    items->size += size;
    return RK_OK;
}

#endif
