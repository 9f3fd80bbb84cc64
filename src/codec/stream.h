/* The container of both compressed forms, as docs/compression.md specifies it. C and CUDA share this header
 * and all that nodes.h and grids.h include.
 *
 *   rk_stream_header | an rk_chunk_entry for each chunk | zeros up to a multiple of 16 | the chunks
 *
 * Each chunk says where its own bytes go, so chunks unpack in any order. */
#ifndef RK_CODEC_STREAM_H
#define RK_CODEC_STREAM_H

#include "codec/symbols.h"
#include "format/checks.h"
#include "raykiln/compress.h"

typedef struct rk_stream_header {
    rk_identifier identifier;
    uint64_t size, serialized_size;
    uint32_t chunk_count;
    uint32_t reserved[2];
    uint32_t checksum; /* of the fields above */
} rk_stream_header;

typedef struct rk_chunk_entry {
    uint32_t end; /* in units, from the start of the stream */
    uint32_t checksum;
} rk_chunk_entry;

enum { RK_CHUNK_PIECES = 0, RK_CHUNK_TREE = 1 };

typedef struct rk_chunk_header {
    uint8_t kind;
    uint8_t features; /* this and the counts are those of a tree chunk */
    uint16_t level_count, node_count, leaf_count;
    uint32_t plain_size, zstd_size; /* of the two parts that follow the levels */
} rk_chunk_header;

/* Where a tree chunk starts on one level of the tree. */
typedef struct rk_level {
    uint32_t node, child; /* indices of its first node, and of its first inner child */
    uint32_t leaves;      /* in units, from the start of the structure */
} rk_level;

/* Followed by the bytes to copy, after which come zeros. All are in units. */
typedef struct rk_piece_header {
    uint32_t at;
    uint16_t copied, zeros;
} rk_piece_header;

enum {
    RK_UNIT = RK_COMPRESSED_ALIGNMENT,
    RK_LEAST_SERIALIZED_SIZE =
        RK_ALIGNMENT + RK_ROOT_AT, /* a failure clears these, so no structure is left */
    RK_CPU_CHUNK_LEAVES = 4096,
    RK_CPU_CHUNK_NODES = 2048,
    RK_CPU_PIECES_SIZE = 2 << 20, /* the most that a chunk's pieces take, with their headers */
    RK_GPU_CHUNK_LEAVES = 64,
    RK_GPU_UPDATABLE_LEAVES = 48,
    RK_GPU_CHUNK_NODES = 32
};

typedef struct rk_chunk {
    const rk_chunk_header *header;
    uint64_t size;
} rk_chunk;

RK_SHARED uint32_t rk_stream_form(const rk_stream_header *stream)
{
    return rk_read_identity(&stream->identifier).form;
}

RK_SHARED uint32_t rk_chunk_leaf_limit(uint32_t form, uint32_t features)
{
    if (form == RK_FORM_CPU_COMPRESSED)
        return RK_CPU_CHUNK_LEAVES;
    return features & RK_FEATURE_UPDATE_DATA ? RK_GPU_UPDATABLE_LEAVES : RK_GPU_CHUNK_LEAVES;
}

RK_SHARED uint32_t rk_chunk_node_limit(uint32_t form)
{
    return form == RK_FORM_CPU_COMPRESSED ? RK_CPU_CHUNK_NODES : RK_GPU_CHUNK_NODES;
}

/* A checksum is the sum of a term for each word, so lanes can share it. Each step can be undone, so a change
 * to any one word changes the sum. */
RK_SHARED uint32_t rk_checksum_term(uint32_t word, uint32_t position)
{
    uint32_t mixed = (word + (position + 1) * 0x9E3779B1u) * 0x85EBCA77u;
    mixed = (mixed ^ mixed >> 15) * 0xC2B2AE3Du;
    return mixed ^ mixed >> 16;
}

RK_SHARED uint32_t rk_sum_words(const void *data, uint64_t size, uint32_t lane, uint32_t lanes)
{
    uint32_t sum = 0;
    for (uint64_t i = lane; i < size / 4; i += lanes)
        sum += rk_checksum_term(((const uint32_t *)data)[i], (uint32_t)i);
    return sum;
}

RK_SHARED uint32_t rk_header_checksum(const rk_stream_header *stream)
{
    return rk_sum_words(stream, offsetof(rk_stream_header, checksum), 0, 1);
}

RK_SHARED uint64_t rk_chunks_at(uint64_t chunk_count)
{
    return rk_align_up(sizeof(rk_stream_header) + chunk_count * sizeof(rk_chunk_entry), RK_UNIT);
}

RK_SHARED const rk_chunk_entry *rk_chunk_entries(const rk_stream_header *stream)
{
    return (const rk_chunk_entry *)(stream + 1);
}

/* Reads only the header. After RK_OK its sizes can be believed, once the data is known to have as many. */
RK_SHARED rk_status rk_check_stream_header(const rk_stream_header *stream, uint64_t size)
{
    if (size < sizeof *stream)
        return RK_TRUNCATED;
    rk_compatibility compatibility = rk_compatibility_of(RK_DATA_STRUCTURE, &stream->identifier);
    if (compatibility == RK_COMPATIBILITY_INCOMPATIBLE_VERSION)
        return RK_VERSION_MISMATCH;
    if (compatibility != RK_COMPATIBLE || rk_stream_form(stream) == RK_FORM_PLAIN)
        return RK_UNRECOGNIZED;
    bool valid =
        stream->checksum == rk_header_checksum(stream) && !(stream->reserved[0] | stream->reserved[1]) &&
        stream->chunk_count > 0 && stream->size >= rk_chunks_at(stream->chunk_count) &&
        stream->serialized_size % RK_UNIT == 0 && stream->serialized_size >= RK_LEAST_SERIALIZED_SIZE &&
        rk_divide_up(stream->serialized_size, RK_MAX_EXPANSION) <= stream->size;
    return valid ? RK_OK : RK_CORRUPT;
}

RK_SHARED const rk_level *rk_chunk_levels(rk_chunk chunk)
{
    return (const rk_level *)(chunk.header + 1);
}

RK_SHARED const uint8_t *rk_chunk_plain_part(rk_chunk chunk)
{
    return (const uint8_t *)(rk_chunk_levels(chunk) + chunk.header->level_count);
}

RK_SHARED bool rk_chunk_is_valid(rk_chunk chunk, uint32_t form)
{
    rk_chunk_header h = *chunk.header;
    if (sizeof h + h.level_count * sizeof(rk_level) + h.plain_size + h.zstd_size > chunk.size)
        return false;
    if (h.kind == RK_CHUNK_PIECES)
        return h.level_count == 0;
    uint64_t least_output = h.node_count * sizeof(rk_node) + h.leaf_count * (uint64_t)RK_LEAST_LEAF_SIZE;
    return h.kind == RK_CHUNK_TREE && h.level_count <= RK_MAX_BLAS_DEPTH &&
           h.leaf_count <= rk_chunk_leaf_limit(form, h.features) &&
           h.node_count <= rk_chunk_node_limit(form) && least_output <= RK_MAX_EXPANSION * chunk.size;
}

/* In the GPU form, a tree chunk's plain part starts with them, and ends with a spare word. */
RK_SHARED bool rk_has_record_offsets(const rk_chunk_header *header)
{
    return header->plain_size >= 2 * ((uint32_t)header->leaf_count + header->node_count) + 8;
}

/* For a chunk that has them. `plain` is its plain part, or a copy. */
RK_SHARED rk_reader rk_record_reader(const rk_chunk_header *header, const void *plain)
{
    rk_reader reader = {(const uint32_t *)plain, header->plain_size / 4 - 2, 0, NULL};
    return reader;
}

/* The header is NULL unless the chunk lies inside the stream and its parts inside it. */
RK_SHARED rk_chunk rk_find_chunk(const rk_stream_header *stream, uint32_t index)
{
    const rk_chunk_entry *entry = rk_chunk_entries(stream) + index;
    uint64_t start = index ? RK_UNIT * (uint64_t)entry[-1].end : rk_chunks_at(stream->chunk_count);
    uint64_t end = RK_UNIT * (uint64_t)entry->end;
    rk_chunk none = {NULL, 0};
    if (start >= end || end > stream->size || (index + 1 == stream->chunk_count && end != stream->size))
        return none;
    if (index == 0 && !rk_are_zeros(entry, stream->chunk_count * sizeof *entry, start - sizeof *stream))
        return none;
    rk_chunk chunk = {(const rk_chunk_header *)rk_bytes_at(stream, start), end - start};
    return rk_chunk_is_valid(chunk, rk_stream_form(stream)) ? chunk : none;
}

/* Writes one lane's share of `size` bytes of pieces, which may fill at most `budget` bytes. */
RK_SHARED bool rk_unpack_pieces(const void *pieces, uint64_t size, uint64_t budget, rk_buffer out,
                                uint32_t lane, uint32_t lanes)
{
    for (uint64_t at = 0; at < size;) {
        if (size - at < sizeof(rk_piece_header))
            return false;
        rk_piece_header piece = *(const rk_piece_header *)rk_bytes_at(pieces, at);
        at += sizeof piece;
        uint64_t start = RK_UNIT * (uint64_t)piece.at, copied = RK_UNIT * (uint64_t)piece.copied;
        uint64_t filled = copied + RK_UNIT * (uint64_t)piece.zeros;
        if (copied > size - at || filled == 0 || filled > budget || start + filled > out.size)
            return false;
        const uint64_t *from = (const uint64_t *)rk_bytes_at(pieces, at);
        uint64_t *to = (uint64_t *)((char *)out.data + start);
        RK_COMPACT_FOR (uint64_t i = lane; i < filled / 8; i += lanes)
            to[i] = i < copied / 8 ? from[i] : 0;
        at += copied;
        budget -= filled;
    }
    return true;
}

#endif
