/* Serialized data, and its checksum.
 *
 *   rk_serialized_header | BLAS table | zeros up to a multiple of 256 | the structure, without its table
 *
 * The checksum is a sum of XXH3 hashes with different seeds, so its parts can be taken in any order. */
#ifndef RK_FORMAT_SERIALIZED_H
#define RK_FORMAT_SERIALIZED_H

#include "format/layout.h"
#include "raykiln/lifecycle.h"

#define RK_PRODUCER_LOW UINT64_C(0x006E6C696B796172) /* "raykiln" */
#define RK_PRODUCER_HIGH UINT64_C(0x7A31E5C6940BD28F)

enum { RK_FORM_PLAIN = 0, RK_FORM_CPU_COMPRESSED = 1, RK_FORM_GPU_COMPRESSED = 2 };

/* What raykiln puts in an rk_identifier. */
typedef struct rk_identity {
    uint64_t producer[2];
    uint32_t version;
    uint16_t data_type; /* RK_DATA_ */
    uint16_t form;
    uint64_t reserved;
} rk_identity;

RK_SHARED rk_identifier rk_make_identifier(uint32_t data_type, uint32_t form)
{
    rk_identity identity = {
        {RK_PRODUCER_LOW, RK_PRODUCER_HIGH}, RK_FORMAT_VERSION, (uint16_t)data_type, (uint16_t)form, 0};
    rk_identifier identifier;
    memcpy(&identifier, &identity, sizeof identifier);
    return identifier;
}

RK_SHARED rk_identity rk_read_identity(const rk_identifier *identifier)
{
    rk_identity identity;
    memcpy(&identity, identifier, sizeof identity);
    return identity;
}

RK_SHARED rk_compatibility rk_compatibility_of(uint32_t data_type, const rk_identifier *identifier)
{
    rk_identity identity = rk_read_identity(identifier);
    if (data_type != RK_DATA_STRUCTURE)
        return RK_COMPATIBILITY_UNSUPPORTED_TYPE;
    if (identity.producer[0] != RK_PRODUCER_LOW || identity.producer[1] != RK_PRODUCER_HIGH)
        return RK_COMPATIBILITY_UNRECOGNIZED;
    if (identity.data_type != data_type)
        return RK_COMPATIBILITY_INCOMPATIBLE_TYPE;
    if (identity.version != RK_FORMAT_VERSION || identity.form > RK_FORM_GPU_COMPRESSED || identity.reserved)
        return RK_COMPATIBILITY_INCOMPATIBLE_VERSION;
    return RK_COMPATIBLE;
}

RK_SHARED uint32_t rk_pointer_count(const rk_accel *accel)
{
    return accel->kind == RK_KIND_INSTANCES ? accel->table_count : 0;
}

/* Where the structure starts in serialized data. */
RK_SHARED uint64_t rk_payload_at(uint32_t pointer_count)
{
    return rk_align_up(sizeof(rk_serialized_header) + 8 * (uint64_t)pointer_count, RK_ALIGNMENT);
}

RK_SHARED const rk_accel *rk_payload(const rk_serialized_header *header)
{
    return (const rk_accel *)rk_bytes_at(header, rk_payload_at(header->pointer_count));
}

RK_SHARED uint64_t rk_serialized_size(const rk_accel *accel)
{
    return rk_payload_at(rk_pointer_count(accel)) + accel->size;
}

RK_SHARED rk_serialized_header rk_make_serialized_header(const rk_accel *accel)
{
    rk_serialized_header header = {rk_make_identifier(RK_DATA_STRUCTURE, RK_FORM_PLAIN),
                                   rk_serialized_size(accel), rk_used_size(accel), rk_pointer_count(accel),
                                   0};
    return header;
}

/* The header of a copy that is followed by its table. */
RK_SHARED rk_accel rk_live_header(const rk_accel *accel, uint64_t capacity)
{
    rk_accel header = *accel;
    header.blas_table_at = accel->kind == RK_KIND_INSTANCES ? (int64_t)accel->size : 0;
    header.capacity = capacity;
    header.checksum = 0;
    return header;
}

/* The header of the structure in serialized data, but for its checksum. */
RK_SHARED rk_accel rk_payload_header(const rk_accel *accel)
{
    rk_accel header = rk_live_header(accel, rk_used_size(accel));
    if (accel->kind == RK_KIND_INSTANCES)
        header.blas_table_at = (int64_t)(sizeof(rk_serialized_header) - rk_payload_at(accel->table_count));
    return header;
}

/* The structure's header is hashed up to its checksum with seed 0, and block i with seed i + 1. */
enum { RK_HASHED_HEADER_SIZE = offsetof(rk_accel, checksum), RK_BLOCK_SIZE = 16384 };

RK_SHARED uint64_t rk_block_start(uint64_t block)
{
    return block ? block * RK_BLOCK_SIZE : (uint64_t)RK_ROOT_AT;
}

RK_SHARED uint64_t rk_block_end(uint64_t block, uint64_t size)
{
    return RK_MIN((block + 1) * RK_BLOCK_SIZE, size);
}

#endif
