#include "codec/chunks.h"

#include "codec/zstd_memory.h"

enum {
    DEFAULT_LEVEL = 5,
    LEAST_MATCH = 7,     /* shorter matches among symbols are mostly chance, and slow to unpack */
    SPARE_BYTES = 1024,  /* for a chunk's headers, and zstd's */
    LONGEST_RUN = 0xFFFF /* units in a piece */
};

struct rk_chunk_maker {
    rk_context *ctx;
    uint32_t form;
    ZSTD_CCtx *zstd;
    uint64_t room, pieces_size;
    rk_model model;
    _Alignas(8) char pieces[]; /* or the model's plain bits; then its symbols */
};

/* Memory follows the structure's size, since clearing the most for each of many small ones is slow. */
static uint64_t most_records(uint32_t form, const rk_accel *accel)
{
    const uint64_t least_record = 32;
    return RK_MIN(rk_chunk_leaf_limit(form, 0) + rk_chunk_node_limit(form),
                  rk_serialized_size(accel) / least_record);
}

uint64_t rk_chunk_room(uint32_t form, const rk_accel *accel)
{
    return most_records(form, accel) * RK_LARGEST_RECORD_CODE + SPARE_BYTES;
}

rk_chunk_maker *rk_new_chunk_maker(rk_context *ctx, rk_compress_options options, const rk_accel *accel)
{
    uint64_t room = rk_chunk_room(options.form, accel),
             symbols = RK_MOST_SYMBOLS * most_records(options.form, accel);
    rk_chunk_maker *maker = rk_allocate(ctx, sizeof *maker + room + RK_SYMBOL_KINDS * symbols);
    if (!maker)
        return NULL;
    maker->room = room;
    maker->model.plain = (uint8_t *)maker->pieces;
    for (uint64_t kind = 0; kind < RK_SYMBOL_KINDS; kind++)
        maker->model.symbols[kind] = maker->model.plain + room + kind * symbols;
    maker->ctx = ctx;
    maker->form = options.form;
    maker->zstd = NULL;
    if (options.form == RK_FORM_GPU_COMPRESSED)
        return maker;
    maker->zstd = ZSTD_createCCtx_advanced(rk_zstd_memory(ctx));
    if (!maker->zstd) {
        rk_release(ctx, maker);
        return NULL;
    }
    ZSTD_CCtx_setParameter(maker->zstd, ZSTD_c_compressionLevel,
                           options.level ? (int)options.level : DEFAULT_LEVEL);
    return maker;
}

void rk_free_chunk_maker(rk_chunk_maker *maker)
{
    if (!maker)
        return;
    ZSTD_freeCCtx(maker->zstd);
    rk_release(maker->ctx, maker);
}

uint64_t rk_span_limit(uint32_t form)
{
    return form == RK_FORM_CPU_COMPRESSED ? 1 << 20 : 1 << 15;
}

static uint64_t count_units(rk_span span, uint64_t at, bool zeros)
{
    uint64_t count = 0;
    for (; at < span.size && count < LONGEST_RUN; at += RK_UNIT, count++)
        if (rk_are_zeros(span.bytes, at, at + RK_UNIT) != zeros)
            break;
    return count;
}

static void add_pieces(rk_chunk_maker *maker, rk_span span)
{
    for (uint64_t at = 0; at < span.size;) {
        uint64_t copied = count_units(span, at, false),
                 zeros = count_units(span, at + RK_UNIT * copied, true);
        rk_piece_header piece = {(uint32_t)((span.at + at) / RK_UNIT), (uint16_t)copied, (uint16_t)zeros};
        memcpy(maker->pieces + maker->pieces_size, &piece, sizeof piece);
        memcpy(maker->pieces + maker->pieces_size + sizeof piece, span.bytes + at, RK_UNIT * copied);
        maker->pieces_size += sizeof piece + RK_UNIT * copied;
        at += RK_UNIT * (copied + zeros);
    }
}

static void append(rk_buffer *out, const void *bytes, uint64_t size)
{
    memcpy((char *)out->data + out->size, bytes, size);
    out->size += size;
}

/* There is always room, so only memory can run out. */
static rk_status append_frame(const rk_chunk_maker *maker, rk_buffer *out, const void *bytes, uint64_t size)
{
    size_t written =
        ZSTD_compress2(maker->zstd, (char *)out->data + out->size, maker->room - out->size, bytes, size);
    if (ZSTD_isError(written))
        return RK_FAIL(RK_OUT_OF_MEMORY, "zstd: %s", ZSTD_getErrorName(written));
    out->size += written;
    ((rk_chunk_header *)out->data)->zstd_size += (uint32_t)written;
    return RK_OK;
}

static void pad_chunk(rk_buffer *out, uint64_t output_size)
{
    uint64_t size = rk_align_up(RK_MAX(out->size, rk_divide_up(output_size, RK_MAX_EXPANSION)), RK_UNIT);
    memset((char *)out->data + out->size, 0, size - out->size);
    out->size = size;
}

static rk_status finish_pieces(rk_chunk_maker *maker, uint64_t output_size, rk_buffer *out)
{
    rk_chunk_header header = {.kind = RK_CHUNK_PIECES,
                              .plain_size = maker->zstd ? 0 : (uint32_t)maker->pieces_size};
    out->size = 0;
    append(out, &header, sizeof header);
    append(out, maker->pieces, header.plain_size);
    if (maker->zstd) {
        ZSTD_CCtx_setParameter(maker->zstd, ZSTD_c_minMatch, 0);
        RK_TRY(append_frame(maker, out, maker->pieces, maker->pieces_size));
    }
    pad_chunk(out, output_size);
    return RK_OK;
}

rk_status rk_make_span_chunk(rk_chunk_maker *maker, const rk_span *spans, size_t count, rk_buffer *out)
{
    uint64_t output_size = 0;
    maker->pieces_size = 0;
    for (size_t i = 0; i < count; i++) {
        add_pieces(maker, spans[i]);
        output_size += spans[i].size;
    }
    return finish_pieces(maker, output_size, out);
}

static rk_span span_of_blas(const rk_accel *blas, uint64_t start, uint64_t end)
{
    return (rk_span){rk_bytes_at(blas, start), rk_payload_at(0) + start, end - start};
}

static rk_span span_of_leaves(const rk_accel *blas, const rk_node *node)
{
    uint32_t first = 0, last = 0;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        if (rk_is_leaf_ref(node->child[slot])) {
            last = node->child[slot];
            first = first ? first : last;
        }
    if (!first)
        return span_of_blas(blas, 0, 0);
    const rk_leaf *leaf = rk_leaf_at(blas, last);
    uint32_t size = rk_leaf_size(leaf, rk_leaf_vertex_count(leaf), rk_has_update_data(blas));
    return span_of_blas(blas, 8 * (uint64_t)(first - RK_REF_LEAF) - rk_sub_box_size(blas),
                        8 * (uint64_t)(last - RK_REF_LEAF) + size);
}

static rk_status write_model(const rk_chunk_maker *maker, rk_buffer *out)
{
    const rk_model *model = &maker->model;
    out->size = 0;
    append(out, &model->header, sizeof model->header);
    append(out, model->levels, model->header.level_count * sizeof(rk_level));
    append(out, model->plain, model->header.plain_size);
    if (!maker->zstd)
        return RK_OK;
    ZSTD_CCtx_setParameter(maker->zstd, ZSTD_c_minMatch, LEAST_MATCH);
    for (int kind = 0; kind < RK_SYMBOL_KINDS; kind++)
        RK_TRY(append_frame(maker, out, model->symbols[kind],
                            (uint64_t)(model->symbol_ends[kind] - model->symbols[kind])));
    return RK_OK;
}

rk_status rk_make_tree_chunk(rk_chunk_maker *maker, const rk_accel *blas, rk_stretch stretch, rk_buffer *out)
{
    uint64_t output_size = 0;
    for (uint32_t i = 0; i < stretch.node_count; i++)
        output_size += sizeof(rk_node) + span_of_leaves(blas, rk_node_at(blas, stretch.visits[i].ref)).size;
    if (rk_model_stretch(&maker->model, blas, stretch, maker->form)) {
        RK_TRY(write_model(maker, out));
        pad_chunk(out, output_size);
        if (out->size <= output_size)
            return RK_OK;
    }
    maker->pieces_size = 0;
    for (uint32_t i = 0; i < stretch.node_count; i++) {
        uint64_t ref = stretch.visits[i].ref;
        add_pieces(maker, span_of_blas(blas, 8 * ref, 8 * ref + sizeof(rk_node)));
        add_pieces(maker, span_of_leaves(blas, rk_node_at(blas, ref)));
    }
    return finish_pieces(maker, output_size, out);
}
