/* Unpacking either form on the CPU, a chunk to a task. */
#include "codec/codec.h"
#include "codec/kernels.h"
#include "codec/zstd_memory.h"

#include <inttypes.h>

/* No valid chunk needs more room for its symbols than this many times the bytes that it makes. */
enum { ROOM_PER_BYTE = 8 };

typedef struct {
    ZSTD_DCtx *zstd;
    rk_tree_batch batch;
    rk_tree_memory tree;
    _Alignas(8) uint8_t inflated[];
} workspace;

typedef struct {
    rk_context *ctx;
    rk_stream stream;
    rk_buffer out;
    bool cpu_form;
    uint64_t room; /* in each workspace, for what zstd inflates */
    workspace **workspaces;
} unpacker;

static workspace *new_workspace(const unpacker *u)
{
    workspace *w = rk_allocate(u->ctx, sizeof *w + (u->cpu_form ? u->room : 0));
    if (!w)
        return NULL;
    w->zstd = u->cpu_form ? ZSTD_createDCtx_advanced(rk_zstd_memory(u->ctx)) : NULL;
    if (w->zstd || !u->cpu_form)
        return w;
    rk_release(u->ctx, w);
    return NULL;
}

/* Inflates the frame that starts `frames`, and moves past it. zstd's errors are huge sizes. */
static size_t inflate_frame(ZSTD_DCtx *zstd, rk_buffer *frames, uint8_t *to, size_t room)
{
    size_t size = ZSTD_findFrameCompressedSize(frames->data, frames->size);
    if (ZSTD_isError(size))
        return size;
    const void *frame = frames->data;
    *frames = (rk_buffer){(char *)frames->data + size, frames->size - size};
    return ZSTD_decompressDCtx(zstd, to, room, frame, size);
}

static rk_buffer frames_of(rk_chunk chunk)
{
    return (rk_buffer){(void *)(rk_chunk_plain_part(chunk) + chunk.header->plain_size),
                       chunk.header->zstd_size};
}

static bool unpack_tree(const unpacker *u, workspace *w, rk_chunk chunk, rk_reader *reader)
{
    rk_start_tree_memory(&w->tree, chunk.header, rk_chunk_levels(chunk));
    return rk_codec_kernels_of(u->ctx)->unpack_tree(reader, &w->tree, &w->batch, u->out);
}

static bool unpack_cpu_tree(const unpacker *u, workspace *w, rk_chunk chunk)
{
    const uint8_t *symbols[RK_SYMBOL_KINDS], *ends[RK_SYMBOL_KINDS];
    rk_buffer frames = frames_of(chunk);
    /* A damaged chunk may make the reader take this many symbols of one kind, however few there are. */
    uint64_t overrun =
        RK_MOST_SYMBOLS * (uint64_t)(chunk.header->leaf_count + chunk.header->node_count) + RK_READER_SLACK;
    if (overrun > u->room)
        return false;
    size_t used = 0;
    for (int kind = 0; kind < RK_SYMBOL_KINDS; kind++) {
        size_t count = inflate_frame(w->zstd, &frames, w->inflated + used, u->room - overrun - used);
        if (ZSTD_isError(count))
            return false;
        symbols[kind] = w->inflated + used;
        ends[kind] = symbols[kind] + count;
        used += count;
    }
    rk_reader reader = {(const uint32_t *)rk_chunk_plain_part(chunk), chunk.header->plain_size / 4, 0,
                        symbols};
    return frames.size == 0 && unpack_tree(u, w, chunk, &reader) && memcmp(symbols, ends, sizeof ends) == 0 &&
           rk_divide_up(reader.bit, 8) == chunk.header->plain_size;
}

static bool unpack_valid_chunk(const unpacker *u, workspace *w, rk_chunk chunk)
{
    if (chunk.header->kind == RK_CHUNK_TREE && u->cpu_form)
        return unpack_cpu_tree(u, w, chunk);
    if (chunk.header->kind == RK_CHUNK_TREE) {
        rk_reader reader = rk_record_reader(chunk.header, rk_chunk_plain_part(chunk));
        return rk_has_record_offsets(chunk.header) && unpack_tree(u, w, chunk, &reader);
    }
    uint64_t budget = RK_MAX_EXPANSION * chunk.size;
    if (!u->cpu_form)
        return rk_unpack_pieces(rk_chunk_plain_part(chunk), chunk.header->plain_size, budget, u->out, 0, 1);
    rk_buffer frames = frames_of(chunk);
    size_t size = inflate_frame(w->zstd, &frames, w->inflated, u->room);
    return !ZSTD_isError(size) && frames.size == 0 &&
           rk_unpack_pieces(w->inflated, size, budget, u->out, 0, 1);
}

static rk_status report_chunk(const unpacker *u, size_t index, const void *place, const char *fault)
{
    uint64_t at = u->stream.file_offset + (uint64_t)((const char *)place - (const char *)u->stream.header);
    return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": compressed chunk %zu %s", at, index, fault);
}

/* Whether a reader could load from past the stream's end. */
static bool lacks_slack(const unpacker *u, rk_chunk chunk)
{
    const char *end = rk_bytes_at(u->stream.header, u->stream.header->size);
    return chunk.header->kind == RK_CHUNK_TREE && end - (const char *)frames_of(chunk).data < RK_READER_SLACK;
}

static rk_status unpack_chunk(void *argument, size_t index, uint32_t worker)
{
    const unpacker *u = argument;
    const rk_chunk_entry *entry = rk_chunk_entries(u->stream.header) + index;
    rk_chunk chunk = rk_find_chunk(u->stream.header, (uint32_t)index);
    if (!chunk.header)
        return report_chunk(u, index, entry, "has a place or a header that is not valid");
    if (rk_codec_kernels_of(u->ctx)->checksum(chunk) != entry->checksum)
        return report_chunk(u, index, chunk.header, "does not match its checksum");
    if (!u->workspaces[worker])
        u->workspaces[worker] = new_workspace(u);
    if (!u->workspaces[worker])
        return RK_OUT_OF_MEMORY;
    void *copy = NULL;
    if (lacks_slack(u, chunk)) {
        copy = rk_allocate(u->ctx, chunk.size + RK_READER_SLACK);
        if (!copy)
            return RK_OUT_OF_MEMORY;
        memset((char *)memcpy(copy, chunk.header, chunk.size) + chunk.size, 0, RK_READER_SLACK);
    }
    bool valid =
        unpack_valid_chunk(u, u->workspaces[worker], (rk_chunk){copy ? copy : chunk.header, chunk.size});
    rk_release(u->ctx, copy);
    return valid ? RK_OK : report_chunk(u, index, chunk.header, "is not valid");
}

rk_status rk_unpack_stream(rk_context *ctx, rk_loop allowed, void *destination, rk_stream stream)
{
    const rk_stream_header *header = stream.header;
    uint64_t useful = RK_MAX(header->size / RK_PACKED_BYTES_PER_THREAD, 1);
    rk_loop loop = {header->chunk_count,
                    (uint32_t)RK_MIN(allowed.threads ? allowed.threads : ctx->threads, useful),
                    allowed.stage};
    unpacker u = {.ctx = ctx,
                  .stream = stream,
                  .out = {destination, header->serialized_size},
                  .cpu_form = rk_stream_form(header) == RK_FORM_CPU_COMPRESSED,
                  .room = RK_MIN(ROOM_PER_BYTE * header->serialized_size, RK_CPU_PIECES_SIZE),
                  .workspaces = rk_allocate(ctx, loop.threads * sizeof(workspace *))};
    if (!u.workspaces)
        return RK_OUT_OF_MEMORY;
    memset(u.workspaces, 0, loop.threads * sizeof(workspace *));
    rk_status status = rk_parallel_for(ctx, loop, unpack_chunk, &u);
    for (uint32_t i = 0; i < loop.threads; i++) {
        if (u.workspaces[i])
            ZSTD_freeDCtx(u.workspaces[i]->zstd);
        rk_release(ctx, u.workspaces[i]);
    }
    rk_release(ctx, u.workspaces);
    return status;
}

static rk_status report_truncated(rk_stream stream)
{
    return RK_FAIL(RK_TRUNCATED, "at byte %" PRIu64 ": the compressed data ends early",
                   stream.file_offset + stream.size);
}

rk_status rk_read_stream_header(rk_stream stream)
{
    rk_status status = rk_check_stream_header(stream.header, stream.size);
    if (status == RK_OK)
        return RK_OK;
    if (status == RK_TRUNCATED)
        return report_truncated(stream);
    const char *fault = status == RK_UNRECOGNIZED       ? "this is not data that raykiln compressed"
                        : status == RK_VERSION_MISMATCH ? "the data is of another format version"
                                                        : "the compressed data's header is not valid";
    return RK_FAIL(status, "at byte %" PRIu64 ": %s", stream.file_offset, fault);
}

rk_status rk_open_stream(rk_stream stream)
{
    RK_TRY(rk_read_stream_header(stream));
    return stream.size < stream.header->size ? report_truncated(stream) : RK_OK;
}

rk_status rk_blame_unpacked(rk_status status)
{
    if (status == RK_OK || status == RK_CANCELLED)
        return status;
    return RK_FAIL(RK_CORRUPT, "once unpacked, %s", rk_last_error());
}

rk_status rk_report_item(uint64_t index, rk_status status)
{
    static const char *const causes[] = {
        [RK_BAD_ARGUMENT] = "its source or destination is null",
        [RK_TOO_SMALL] = "its destination is too small",
        [RK_MISALIGNED] = "its source is not aligned to 16, or its destination to 256",
        [RK_OVERLAP] = "its destination overlaps its source",
        [RK_CORRUPT] = "its data is damaged",
        [RK_UNRECOGNIZED] = "it is not data that raykiln compressed",
        [RK_VERSION_MISMATCH] = "it is of another format version",
        [RK_TRUNCATED] = "its data ends early",
        [RK_UNSUPPORTED] = "it is in the CPU form, which a GPU does not unpack"};
    const char *cause = status < RK_COUNT_OF(causes) ? causes[status] : NULL;
    return RK_FAIL(status, "item %" PRIu64 ": %s", index, cause ? cause : rk_status_name(status));
}
