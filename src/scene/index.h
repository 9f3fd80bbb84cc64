/* A hash table from keys to mesh numbers. */
#ifndef RK_SCENE_INDEX_H
#define RK_SCENE_INDEX_H

#include "scene/directory.h"

typedef struct rk_index_slot {
    rk_key key;
    uint32_t mesh; /* RK_NONE if the slot is free */
} rk_index_slot;

typedef struct rk_index {
    const rk_context *ctx;
    rk_index_slot *slots; /* release them when done */
    uint64_t mask, seed;
} rk_index;

/* With room for `count` keys. A seed that depends on the keys stops a file from choosing keys that collide.
 */
rk_status rk_index_create(rk_context *ctx, uint32_t count, uint64_t seed, rk_index *out);

/* A key keeps the first mesh that it is given. */
void rk_index_add(rk_index *index, rk_key key, uint32_t mesh);

/* RK_NONE if it is not there. */
uint32_t rk_index_find(const rk_index *index, rk_key key);

/* The meshes of a directory by their keys. */
rk_status rk_index_directory(rk_context *ctx, const rk_directory *directory, rk_index *out);

#endif
