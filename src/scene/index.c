#include "scene/index.h"

#include "lifecycle/kernels.h"

rk_status rk_index_create(rk_context *ctx, uint32_t count, uint64_t seed, rk_index *out)
{
    uint64_t slot_count = 1;
    while (slot_count < 2 * (uint64_t)count)
        slot_count *= 2;
    *out = (rk_index){ctx, rk_allocate(ctx, slot_count * sizeof(rk_index_slot)), slot_count - 1, seed};
    if (!out->slots)
        return RK_OUT_OF_MEMORY;
    for (uint64_t i = 0; i < slot_count; i++)
        out->slots[i].mesh = RK_NONE;
    return RK_OK;
}

static rk_index_slot *slot_for(const rk_index *index, rk_key key)
{
    for (uint64_t place = rk_hash(index->ctx, &key, sizeof key, index->seed);; place++) {
        rk_index_slot *slot = &index->slots[place & index->mask];
        if (slot->mesh == RK_NONE || memcmp(&slot->key, &key, sizeof key) == 0)
            return slot;
    }
}

void rk_index_add(rk_index *index, rk_key key, uint32_t mesh)
{
    rk_index_slot *slot = slot_for(index, key);
    if (slot->mesh == RK_NONE)
        *slot = (rk_index_slot){key, mesh};
}

uint32_t rk_index_find(const rk_index *index, rk_key key)
{
    return slot_for(index, key)->mesh;
}

rk_status rk_index_directory(rk_context *ctx, const rk_directory *directory, rk_index *out)
{
    RK_TRY(rk_index_create(ctx, directory->header->mesh_count, directory->header->checksum, out));
    for (uint32_t mesh = 0; mesh < directory->header->mesh_count; mesh++)
        rk_index_add(out, directory->entries[mesh].key, mesh);
    return RK_OK;
}
