#include "lifecycle/copy.h"

#include "lifecycle/blocks.h"

/* A copy cannot keep a scene's offsets, so they become addresses. */
static void write_addresses(void *destination, const rk_accel *source)
{
    uint64_t *entries = destination;
    for (uint32_t i = 0; i < rk_pointer_count(source); i++)
        entries[i] = (uintptr_t)rk_blas_of_entry(source, i);
}

static void finish_live_copy(void *destination, const rk_accel *source, uint64_t capacity)
{
    write_addresses((char *)destination + source->size, source);
    *(rk_accel *)destination = rk_live_header(source, capacity);
}

rk_status rk_copy_structure(rk_context *ctx, rk_loop allowed, void *destination, const rk_accel *source,
                            uint64_t capacity)
{
    memset(destination, 0, RK_ROOT_AT);
    RK_TRY(rk_copy_body(ctx, allowed, destination, source, NULL));
    finish_live_copy(destination, source, capacity);
    return RK_OK;
}

static void write_headers(const rk_context *ctx, void *destination, const rk_accel *source, uint64_t hash_sum)
{
    rk_serialized_header *header = destination;
    rk_accel *payload = (rk_accel *)((char *)destination + rk_payload_at(rk_pointer_count(source)));
    *payload = rk_payload_header(source);
    payload->checksum = hash_sum + rk_hash_header(ctx, payload);
    write_addresses(header + 1, source);
    *header = rk_make_serialized_header(source);
}

rk_status rk_serialize(rk_context *ctx, rk_loop allowed, void *destination, const rk_accel *source)
{
    uint64_t payload_at = rk_payload_at(rk_pointer_count(source)), hash_sum;
    char *payload = (char *)destination + payload_at;
    bool in_place = payload == (const char *)source;
    memset(destination, 0, payload_at + (in_place ? 0 : RK_ROOT_AT));
    RK_TRY(rk_copy_body(ctx, allowed, in_place ? NULL : payload, source, &hash_sum));
    write_headers(ctx, destination, source, hash_sum);
    return RK_OK;
}

void rk_serialize_start(const rk_context *ctx, void *destination, const rk_accel *source)
{
    memset(destination, 0, rk_payload_at(rk_pointer_count(source)) + RK_ROOT_AT);
    write_headers(ctx, destination, source, rk_hash_blocks(ctx, source, RK_ROOT_AT, source->size, NULL));
}

rk_status rk_deserialize(rk_context *ctx, rk_loop allowed, void *destination, rk_serialized data)
{
    memset(destination, 0, RK_ROOT_AT);
    RK_TRY(rk_verify_body(ctx, allowed, data, destination));
    finish_live_copy(destination, rk_payload(data.header), data.header->deserialized_size);
    return RK_OK;
}
