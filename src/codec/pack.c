/* Cutting serialized data into chunks, and joining those into a stream. Threads make a wave of chunks at a
 * time, so memory stays bounded and the stream does not depend on their number. */
#include "codec/chunks.h"
#include "codec/codec.h"
#include "lifecycle/arguments.h"
#include "lifecycle/copy.h"

#include <inttypes.h>

enum { REST_SPANS = 3, WAVE_BYTES_PER_THREAD = 8 << 20, LEAST_SHARED_BYTES = 64 << 10 };

typedef struct {
    rk_context *ctx;
    rk_compress_options options;
    const rk_accel *accel;

    rk_span rest[REST_SPANS]; /* all but a BLAS's nodes and leaves. Its chunks come first */
    uint32_t rest_chunks;
    rk_visit *visits;
    rk_stretch *stretches;
    uint32_t visit_count, stretch_count;
    uint32_t leaf_limit; /* of a stretch */

    uint32_t threads, wave_size, wave_start;
    rk_chunk_maker **makers;
    rk_buffer *wave;
    char *wave_bytes;
} packer;

static void find_rest(packer *p, const rk_serialized_header *start)
{
    const rk_accel *accel = p->accel;
    uint64_t payload_at = rk_payload_at(start->pointer_count);
    uint64_t nodes_end = RK_ROOT_AT + accel->node_count * sizeof(rk_node);
    bool is_tlas = accel->kind == RK_KIND_INSTANCES;
    uint64_t gap_end = is_tlas ? nodes_end : accel->leaves_at,
             tail = is_tlas ? RK_ROOT_AT : rk_leaves_end(accel);
    p->rest[0] = (rk_span){(const char *)start, 0, payload_at + RK_ROOT_AT};
    p->rest[1] = (rk_span){rk_bytes_at(accel, nodes_end), payload_at + nodes_end, gap_end - nodes_end};
    p->rest[2] = (rk_span){rk_bytes_at(accel, tail), payload_at + tail, accel->size - tail};
    uint64_t size = p->rest[0].size + p->rest[1].size + p->rest[2].size;
    p->rest_chunks = (uint32_t)rk_divide_up(size, rk_span_limit(p->options.form));
}

static rk_status make_rest_chunk(const packer *p, rk_chunk_maker *maker, uint32_t index, rk_buffer *out)
{
    rk_span spans[REST_SPANS];
    uint64_t room = rk_span_limit(p->options.form), skip = index * room;
    for (int i = 0; i < REST_SPANS; i++) {
        rk_span whole = p->rest[i];
        uint64_t skipped = RK_MIN(skip, whole.size), size = RK_MIN(room, whole.size - skipped);
        spans[i] = (rk_span){whole.bytes + skipped, whole.at + skipped, size};
        skip -= skipped;
        room -= size;
    }
    return rk_make_span_chunk(maker, spans, REST_SPANS, out);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than RK_MAX_BLAS_DEPTH */
static void visit_subtree(packer *p, uint32_t ref, uint32_t depth)
{
    uint32_t leaf_count = 0, form = p->options.form;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t child = rk_node_at(p->accel, ref)->child[slot];
        if (!(child & RK_REF_LEAF))
            visit_subtree(p, child, depth + 1);
        leaf_count += rk_is_leaf_ref(child);
    }
    rk_stretch *last = p->stretch_count ? &p->stretches[p->stretch_count - 1] : NULL;
    if (!last || last->node_count == rk_chunk_node_limit(form) ||
        last->leaf_count + leaf_count > p->leaf_limit) {
        last = &p->stretches[p->stretch_count++];
        *last = (rk_stretch){p->visits + p->visit_count, 0, 0};
    }
    p->visits[p->visit_count++] = (rk_visit){ref, depth};
    last->node_count++;
    last->leaf_count += leaf_count;
}

/* In the CPU form, a structure that is worth sharing among threads gets an even number of equal chunks. */
static uint32_t find_leaf_limit(const rk_accel *blas, uint32_t form)
{
    enum { LEAST_LEAVES = 512, ENOUGH_CHUNKS = 8 }; /* each chunk has its own tables for zstd */
    uint32_t limit = rk_chunk_leaf_limit(form, blas->features), leaves = blas->leaf_count;
    if (form == RK_FORM_GPU_COMPRESSED || leaves < 2 * LEAST_LEAVES)
        return limit;
    uint64_t chunks = RK_MAX(rk_divide_up(leaves, limit - RK_NODE_SLOTS),
                             RK_MIN(leaves / (2 * LEAST_LEAVES), ENOUGH_CHUNKS));
    return (uint32_t)rk_divide_up(leaves, rk_align_up(chunks, 2)) + RK_NODE_SLOTS;
}

static rk_status find_stretches(packer *p)
{
    if (p->accel->kind == RK_KIND_INSTANCES)
        return RK_OK;
    uint64_t node_count = p->accel->node_count;
    uint64_t most = node_count / (RK_GPU_UPDATABLE_LEAVES / RK_NODE_SLOTS) + 1;
    p->visits = rk_allocate(p->ctx, node_count * sizeof *p->visits);
    p->stretches = rk_allocate(p->ctx, most * sizeof *p->stretches);
    if (!p->visits || !p->stretches)
        return RK_OUT_OF_MEMORY;
    p->leaf_limit = find_leaf_limit(p->accel, p->options.form);
    visit_subtree(p, RK_ROOT_REF, 0);
    return RK_OK;
}

static rk_status allocate_waves(packer *p, uint32_t chunk_count)
{
    uint64_t room = rk_chunk_room(p->options.form, p->accel);
    p->wave_size = (uint32_t)RK_MIN(p->threads * (WAVE_BYTES_PER_THREAD / room), chunk_count);
    p->makers = rk_allocate(p->ctx, p->threads * sizeof(rk_chunk_maker *));
    if (!p->makers)
        return RK_OUT_OF_MEMORY;
    memset(p->makers, 0, p->threads * sizeof(rk_chunk_maker *));
    p->wave = rk_allocate(p->ctx, p->wave_size * sizeof *p->wave);
    p->wave_bytes = rk_allocate(p->ctx, p->wave_size * room);
    return p->wave && p->wave_bytes ? RK_OK : RK_OUT_OF_MEMORY;
}

static rk_status make_chunk(void *argument, size_t place, uint32_t worker)
{
    const packer *p = argument;
    if (!p->makers[worker])
        p->makers[worker] = rk_new_chunk_maker(p->ctx, p->options, p->accel);
    if (!p->makers[worker])
        return RK_OUT_OF_MEMORY;
    uint32_t index = p->wave_start + (uint32_t)place;
    rk_buffer *out = &p->wave[place];
    out->data = p->wave_bytes + place * rk_chunk_room(p->options.form, p->accel);
    if (index < p->rest_chunks)
        return make_rest_chunk(p, p->makers[worker], index, out);
    return rk_make_tree_chunk(p->makers[worker], p->accel, p->stretches[index - p->rest_chunks], out);
}

static rk_status check_room(const packer *p, rk_buffer destination, uint64_t end)
{
    if (end <= destination.size)
        return RK_OK;
    return RK_FAIL(RK_TOO_SMALL, "destination has %" PRIu64 " bytes, which is too few; %" PRIu64 " suffice",
                   destination.size, rk_compress_bound(rk_serialized_size(p->accel)));
}

static rk_status append_wave(const packer *p, uint32_t count, rk_buffer destination, uint64_t *end)
{
    rk_chunk_entry *entries = (rk_chunk_entry *)((rk_stream_header *)destination.data + 1) + p->wave_start;
    for (uint32_t i = 0; i < count; i++) {
        rk_chunk chunk = {p->wave[i].data, p->wave[i].size};
        RK_TRY(check_room(p, destination, *end + chunk.size));
        memcpy((char *)destination.data + *end, chunk.header, chunk.size);
        *end += chunk.size;
        entries[i] =
            (rk_chunk_entry){(uint32_t)(*end / RK_UNIT), rk_codec_kernels_of(p->ctx)->checksum(chunk)};
    }
    return RK_OK;
}

static rk_status write_stream(packer *p, const char *stage, rk_buffer destination, uint64_t *size)
{
    RK_TRY(find_stretches(p));
    rk_stream_header header = {.identifier = rk_make_identifier(RK_DATA_STRUCTURE, p->options.form),
                               .serialized_size = rk_serialized_size(p->accel),
                               .chunk_count = p->rest_chunks + p->stretch_count};
    header.size = rk_chunks_at(header.chunk_count);
    RK_TRY(check_room(p, destination, header.size));
    RK_TRY(allocate_waves(p, header.chunk_count));
    memset(destination.data, 0, header.size);
    for (; p->wave_start < header.chunk_count; p->wave_start += p->wave_size) {
        uint32_t count = RK_MIN(p->wave_size, header.chunk_count - p->wave_start);
        RK_TRY(rk_parallel_for(p->ctx, (rk_loop){count, p->threads, NULL}, make_chunk, p));
        RK_TRY(append_wave(p, count, destination, &header.size));
        if (stage)
            RK_TRY(rk_report_progress(p->ctx, stage, (double)(p->wave_start + count) / header.chunk_count));
    }
    header.checksum = rk_header_checksum(&header);
    memcpy(destination.data, &header, sizeof header);
    *size = header.size;
    return RK_OK;
}

rk_status rk_pack_stream(rk_context *ctx, rk_loop allowed, rk_buffer destination, rk_plain_data data,
                         rk_compress_options options, uint64_t *size)
{
    uint64_t threads = allowed.threads ? allowed.threads : ctx->threads;
    packer p = {.ctx = ctx,
                .options = options,
                .accel = data.accel,
                .threads = (uint32_t)RK_MIN(threads, data.accel->size / LEAST_SHARED_BYTES + 1)};
    find_rest(&p, data.start);
    rk_status status = write_stream(&p, allowed.stage, destination, size);
    for (uint32_t i = 0; p.makers && i < p.threads; i++)
        rk_free_chunk_maker(p.makers[i]);
    void *memory[] = {p.makers, p.wave, p.wave_bytes, p.visits, p.stretches};
    for (size_t i = 0; i < RK_COUNT_OF(memory); i++)
        rk_release(ctx, memory[i]);
    return status;
}

rk_status rk_pack_structure(rk_context *ctx, rk_loop allowed, rk_buffer destination, const rk_accel *source,
                            rk_compress_options options, uint64_t *size)
{
    void *start = rk_allocate(ctx, rk_payload_at(rk_pointer_count(source)) + RK_ROOT_AT);
    if (!start)
        return RK_OUT_OF_MEMORY;
    rk_serialize_start(ctx, start, source);
    rk_status status =
        rk_pack_stream(ctx, allowed, destination, (rk_plain_data){start, source}, options, size);
    rk_release(ctx, start);
    return status;
}

rk_status rk_check_compress_options(const rk_compress_options *options)
{
    RK_REQUIRE(options);
    if (options->form != RK_COMPRESS_FOR_CPU && options->form != RK_COMPRESS_FOR_GPU)
        return RK_FAIL(RK_BAD_ARGUMENT, "options.form is %u, not RK_COMPRESS_FOR_CPU or _GPU", options->form);
    if (options->level > RK_MAX_COMPRESS_LEVEL)
        return RK_FAIL(RK_BAD_ARGUMENT, "options.level is %u; the limit is %d", options->level,
                       RK_MAX_COMPRESS_LEVEL);
    return RK_OK;
}

rk_status rk_fit_compress_destination(rk_buffer *destination, const rk_accel *source, const rk_accel *header)
{
    destination->size = RK_MIN(destination->size, rk_compress_bound(rk_serialized_size(header)));
    return rk_check_destination(*destination, destination->size, rk_extent_of(source, header));
}
