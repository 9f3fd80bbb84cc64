#include "lifecycle/blocks.h"

#include "lifecycle/kernels.h"

enum { LEAST_PIECE = 16 * RK_BLOCK_SIZE, PIECES_PER_THREAD = 4 };

uint64_t rk_hash_blocks(const rk_context *ctx, const rk_accel *accel, uint64_t from, uint64_t to, void *copy)
{
    uint64_t sum = 0;
    uint64_t end_block =
        to == accel->size && from < to ? rk_divide_up(to, RK_BLOCK_SIZE) : to / RK_BLOCK_SIZE;
    for (uint64_t block = from / RK_BLOCK_SIZE; block < end_block; block++) {
        uint64_t start = rk_block_start(block), size = rk_block_end(block, accel->size) - start;
        if (copy)
            memcpy((char *)copy + start, rk_bytes_at(accel, start), size);
        sum += rk_hash(ctx, rk_bytes_at(accel, start), size, block + 1);
    }
    return sum;
}

uint64_t rk_hash_header(const rk_context *ctx, const rk_accel *header)
{
    return rk_hash(ctx, header, RK_HASHED_HEADER_SIZE, 0);
}

rk_loop rk_loop_over_bytes(const rk_context *ctx, rk_loop allowed, size_t count, uint64_t size)
{
    uint32_t threads = allowed.threads ? allowed.threads : ctx->threads;
    uint64_t useful = RK_MAX(size / RK_BYTES_PER_THREAD, 1);
    return (rk_loop){count, (uint32_t)RK_MIN(threads, useful), allowed.stage};
}

typedef struct {
    const rk_context *ctx;
    const rk_accel *accel;
    char *copy;
    uint64_t piece_size;
    bool hashes;
    _Atomic uint64_t hash_sum;
} body_copy;

static rk_status copy_piece(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    body_copy *job = argument;
    uint64_t from = RK_MAX(index * job->piece_size, RK_ROOT_AT);
    uint64_t to = RK_MIN((index + 1) * job->piece_size, job->accel->size);
    if (job->hashes)
        job->hash_sum += rk_hash_blocks(job->ctx, job->accel, from, to, job->copy);
    else
        memcpy(job->copy + from, rk_bytes_at(job->accel, from), to - from);
    return RK_OK;
}

rk_status rk_copy_body(rk_context *ctx, rk_loop allowed, void *copy, const rk_accel *accel,
                       uint64_t *hash_sum)
{
    rk_loop loop = rk_loop_over_bytes(ctx, allowed, 0, accel->size);
    uint64_t piece_size =
        rk_align_up(accel->size / PIECES_PER_THREAD / RK_MAX(loop.threads, 1) + 1, LEAST_PIECE);
    body_copy job = {ctx, accel, copy, piece_size, hash_sum != NULL, 0};
    loop.count = rk_divide_up(accel->size, piece_size);
    RK_TRY(rk_parallel_for(ctx, loop, copy_piece, &job));
    if (hash_sum)
        *hash_sum = job.hash_sum;
    return RK_OK;
}
