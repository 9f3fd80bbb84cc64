/* XXH3's 64-bit hash with a seed, from the xxHash specification, for one warp. The data is aligned to 16. Its
 * size is a multiple of 16, or of 8 from 129 to 240 bytes, as in format/serialized.h. */
#ifndef RK_CUDA_KERNELS_CHECKSUM_CUH
#define RK_CUDA_KERNELS_CHECKSUM_CUH

#include "cuda/kernels/common.cuh"
#include "cuda/verify.h"

#define RK_XXH_PRIME32_1 0x9E3779B1ull
#define RK_XXH_PRIME64_1 0x9E3779B185EBCA87ull

enum { RK_XXH_STRIPE = 64, RK_XXH_STRIPES_PER_ROUND = 16, RK_XXH_LONGEST_SHORT = 240 };

typedef struct rk_xxh_key {
    const rk_hash_secret *secret;
    uint64_t seed; /* folded into the secret, for long inputs only */
} rk_xxh_key;

/* Lanes read different words of it, which a kernel's argument would serve one at a time. The whole block
 * calls. */
RK_DEVICE void rk_share_secret(rk_hash_secret *shared, const rk_hash_secret *secret)
{
    if (threadIdx.x < RK_COUNT_OF(secret->words))
        shared->words[threadIdx.x] = secret->words[threadIdx.x];
    __syncthreads();
}

RK_DEVICE uint64_t rk_xxh_word(rk_xxh_key key, uint32_t index)
{
    return key.secret->words[index] + (index % 2 ? -key.seed : key.seed);
}

RK_DEVICE uint64_t rk_xxh_bytes_at(rk_xxh_key key, uint32_t at)
{
    uint64_t low = rk_xxh_word(key, at / 8);
    return at % 8 ? low >> 8 * (at % 8) | rk_xxh_word(key, at / 8 + 1) << (64 - 8 * (at % 8)) : low;
}

RK_DEVICE uint64_t rk_xxh_fold(uint64_t a, uint64_t b)
{
    return a * b ^ __umul64hi(a, b);
}

RK_DEVICE uint64_t rk_xxh_avalanche(uint64_t hash)
{
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9ull;
    return hash ^ hash >> 32;
}

RK_DEVICE uint64_t rk_xxh_mix(const uint64_t *words, rk_xxh_key plain, uint32_t secret_at, uint64_t seed)
{
    return rk_xxh_fold(words[0] ^ (rk_xxh_bytes_at(plain, secret_at) + seed),
                       words[1] ^ (rk_xxh_bytes_at(plain, secret_at + 8) - seed));
}

RK_DEVICE uint64_t rk_xxh_of_16(const uint64_t *words, rk_xxh_key plain, uint64_t seed)
{
    uint64_t low = words[0] ^ ((rk_xxh_word(plain, 3) ^ rk_xxh_word(plain, 4)) + seed);
    uint64_t high = words[1] ^ ((rk_xxh_word(plain, 5) ^ rk_xxh_word(plain, 6)) - seed);
    uint64_t reversed =
        (uint64_t)__byte_perm((uint32_t)low, 0, 0x0123) << 32 | __byte_perm(low >> 32, 0, 0x0123);
    return rk_xxh_avalanche(16 + reversed + high + rk_xxh_fold(low, high));
}

/* On one thread. */
RK_DEVICE_COLD uint64_t rk_hash_short(const rk_hash_secret *secret, const void *data, uint32_t size,
                                      uint64_t seed)
{
    const uint64_t *words = (const uint64_t *)data, *last = words + size / 8 - 2;
    rk_xxh_key plain = {secret, 0};
    if (size == 16)
        return rk_xxh_of_16(words, plain, seed);
    uint64_t sum = size * RK_XXH_PRIME64_1;
    if (size <= 128) {
        for (uint32_t i = 0; 32 * i < size; i++)
            sum += rk_xxh_mix(words + 2 * i, plain, 32 * i, seed) +
                   rk_xxh_mix(last - 2 * i, plain, 32 * i + 16, seed);
        return rk_xxh_avalanche(sum);
    }
    for (uint32_t i = 0; i < size / 16; i++) {
        sum += rk_xxh_mix(words + 2 * i, plain, i < 8 ? 16 * i : 16 * (i - 8) + 3, seed);
        sum = i == 7 ? rk_xxh_avalanche(sum) : sum;
    }
    return rk_xxh_avalanche(sum + rk_xxh_mix(last, plain, 119, seed));
}

/* Each lane keeps two of the eight accumulators, and eight lanes that keep the same two share the stripes. */
RK_DEVICE void rk_xxh_accumulate(uint64_t sums[2], const char *stripe, rk_xxh_key key, uint32_t secret_at)
{
    uint32_t at = 16 * (rk_lane() % 4);
    ulonglong2 loaded = *(const ulonglong2 *)(stripe + at);
    const uint64_t words[2] = {loaded.x, loaded.y};
    RK_UNROLLED_FOR (int i = 0; i < 2; i++) {
        uint64_t keyed = words[i] ^ rk_xxh_bytes_at(key, secret_at + at + 8 * i);
        sums[i] += (keyed & 0xFFFFFFFF) * (keyed >> 32) + words[1 - i];
    }
}

RK_DEVICE void rk_xxh_round(uint64_t accumulators[2], const char *data, uint32_t stripes, rk_xxh_key key)
{
    uint64_t sums[2] = {0, 0};
    RK_UNROLLED_FOR (uint32_t stripe = rk_lane() / 4, turn = 0; turn < 2; stripe += 8, turn++)
        if (stripe < stripes)
            rk_xxh_accumulate(sums, data + stripe * RK_XXH_STRIPE, key, 8 * stripe);
    RK_UNROLLED_FOR (int i = 0; i < 2; i++)
        accumulators[i] += rk_sum_over_lanes(sums[i], 4, RK_WARP_SIZE);
}

/* The whole warp calls this, and every lane gets the hash. */
RK_DEVICE uint64_t rk_hash_in_warp(const rk_hash_secret *secret, const void *data, uint32_t size,
                                   uint64_t seed)
{
    if (size <= RK_XXH_LONGEST_SHORT)
        return rk_hash_short(secret, data, size, seed);
    const uint64_t first[8] = {0xC2B2AE3Dull,         RK_XXH_PRIME64_1,      0xC2B2AE3D27D4EB4Full,
                               0x165667B19E3779F9ull, 0x85EBCA77C2B2AE63ull, 0x85EBCA77ull,
                               0x27D4EB2F165667C5ull, RK_XXH_PRIME32_1};
    uint32_t own = 2 * (rk_lane() % 4), stripes = (size - 1) / RK_XXH_STRIPE;
    uint64_t accumulators[2] = {first[own], first[own + 1]};
    rk_xxh_key key = {secret, seed};
    const char *at = (const char *)data;
    for (; stripes >= RK_XXH_STRIPES_PER_ROUND; stripes -= RK_XXH_STRIPES_PER_ROUND) {
        rk_xxh_round(accumulators, at, RK_XXH_STRIPES_PER_ROUND, key);
        at += RK_XXH_STRIPES_PER_ROUND * RK_XXH_STRIPE;
        RK_UNROLLED_FOR (int i = 0; i < 2; i++)
            accumulators[i] =
                (accumulators[i] ^ accumulators[i] >> 47 ^ rk_xxh_word(key, 16 + own + i)) * RK_XXH_PRIME32_1;
    }
    rk_xxh_round(accumulators, at, stripes, key);
    rk_xxh_accumulate(accumulators, (const char *)data + size - RK_XXH_STRIPE, key, 121);
    uint64_t merged = rk_xxh_fold(accumulators[0] ^ rk_xxh_bytes_at(key, 11 + 8 * own),
                                  accumulators[1] ^ rk_xxh_bytes_at(key, 19 + 8 * own));
    return rk_xxh_avalanche(size * RK_XXH_PRIME64_1 + rk_sum_over_lanes(merged, 1, 4));
}

/* The term of a structure's checksum for one block of its body. */
RK_DEVICE uint64_t rk_hash_block(const rk_hash_secret *secret, const rk_accel *accel, uint64_t block)
{
    uint64_t start = rk_block_start(block);
    return rk_hash_in_warp(secret, rk_bytes_at(accel, start),
                           (uint32_t)(rk_block_end(block, accel->size) - start), block + 1);
}

#endif
