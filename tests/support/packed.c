#include "support/packed.h"

#include "codec/stream.h"

rk_buffer compressed_copy(rk_context *ctx, const rk_accel *accel, uint32_t form)
{
    uint64_t size = rk_compress_bound(postbuild_size(ctx, RK_POSTBUILD_SERIALIZATION, accel));
    rk_buffer room = {junk_memory(size), size};
    CHECK_OK(rk_compress(ctx, room, accel, &(rk_compress_options){.form = form}, &size));
    rk_buffer exact = exact_copy(room.data, size);
    free(room.data);
    return exact;
}

test_world built_world_of(rk_context *ctx, test_mesh mesh, uint32_t build_flags)
{
    test_world world = world_of(mesh);
    build_world(ctx, &world, build_flags);
    return world;
}

void reseal_stream(void *stream, uint64_t size)
{
    rk_stream_header *header = stream;
    if (size < sizeof *header)
        return;
    header->checksum = rk_header_checksum(header);
    if (header->size > size || rk_chunks_at(header->chunk_count) > header->size)
        return;
    for (uint32_t i = 0; i < header->chunk_count; i++) {
        rk_chunk chunk = rk_find_chunk(header, i);
        if (chunk.header)
            ((rk_chunk_entry *)(header + 1))[i].checksum = rk_sum_words(chunk.header, chunk.size, 0, 1);
    }
}

void mutate_stream(random_source *random, rk_buffer stream)
{
    uint8_t *bytes = (uint8_t *)stream.data + sizeof(rk_identifier);
    for (uint32_t left = 1 + random_below(random, 3); left; left--) {
        uint32_t change = random_below(random, 2) ? 1u << random_below(random, 8) : random_bits(random);
        bytes[random_below(random, (uint32_t)(stream.size - sizeof(rk_identifier)))] ^= (uint8_t)change;
    }
    reseal_stream(stream.data, stream.size);
}
