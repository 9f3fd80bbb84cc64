/* nvCOMP's general codecs at their defaults, on our plain bytes in chunks of 64 KiB. They verify nothing. */
#include <nvcomp.h>

enum { NVCOMP_RIVALS = 3, CHUNK = 64 << 10, PACKED_CHUNK = 2 * CHUNK };

/* Everything that it points to is on the device. */
typedef struct {
    rk_context *gpu;
    size_t count, temp_size;
    char *plain, *packed, *temp;
    void **plain_chunks, **packed_chunks;
    size_t *plain_sizes, *packed_sizes, *unpacked_sizes;
    nvcompStatus_t *statuses;
} rival_job;

static void check(nvcompStatus_t status)
{
    if (status != nvcompSuccess)
        die("nvCOMP failed with status %d", status);
}

static void reserve_temp(rival_job *j)
{
    rk_cuda_release(j->gpu, j->temp);
    j->temp = device_copy(j->gpu, NULL, j->temp_size);
}

/* Every codec has the same calls under its own name. */
#define CODEC(Name) \
    static void pack_##Name(rival_job *j) \
    { \
        check(nvcompBatched##Name##CompressGetTempSize(j->count, CHUNK, \
                                                       nvcompBatched##Name##CompressDefaultOpts, \
                                                       &j->temp_size, j->count *CHUNK, NULL)); \
        reserve_temp(j); \
        check(nvcompBatched##Name##CompressAsync((const void **)j->plain_chunks, j->plain_sizes, CHUNK, \
                                                 j->count, j->temp, j->temp_size, j->packed_chunks, \
                                                 j->packed_sizes, nvcompBatched##Name##CompressDefaultOpts, \
                                                 j->statuses, NULL)); \
        must(rk_cuda_synchronize(j->gpu)); \
        check(nvcompBatched##Name##DecompressGetTempSize(j->count, CHUNK, \
                                                         nvcompBatched##Name##DecompressDefaultOpts, \
                                                         &j->temp_size, j->count *CHUNK, NULL)); \
        reserve_temp(j); \
    } \
    static void unpack_##Name(void *state) \
    { \
        const rival_job *j = state; \
        check(nvcompBatched##Name##DecompressAsync( \
            (const void **)j->packed_chunks, j->packed_sizes, j->plain_sizes, j->unpacked_sizes, j->count, \
            j->temp, j->temp_size, j->plain_chunks, nvcompBatched##Name##DecompressDefaultOpts, j->statuses, \
            NULL)); \
        must(rk_cuda_synchronize(j->gpu)); \
    }
CODEC(LZ4)
CODEC(Gdeflate)
CODEC(Zstd)

static const char *const nvcomp_names[NVCOMP_RIVALS] = {"raykiln / LZ4", "raykiln / GDeflate",
                                                        "raykiln / zstd"};
static const struct {
    void (*pack)(rival_job *j);
    void (*unpack)(void *state);
} codecs[NVCOMP_RIVALS] = {
    {pack_LZ4, unpack_LZ4}, {pack_Gdeflate, unpack_Gdeflate}, {pack_Zstd, unpack_Zstd}};

/* first + i * step for each chunk. The last is `shortfall` less. */
static void *device_series(const rival_job *j, uint64_t first, uint64_t step, uint64_t shortfall)
{
    uint64_t *values = NEW(uint64_t, j->count);
    for (size_t i = 0; i < j->count; i++)
        values[i] = first + i * step;
    values[j->count - 1] -= shortfall;
    void *copy = device_copy(j->gpu, values, j->count * sizeof *values);
    free(values);
    return copy;
}

static rival_job new_rival_job(rk_context *gpu, const void *data, uint64_t size)
{
    rival_job j = {.gpu = gpu, .count = rk_divide_up(size, CHUNK), .plain = device_copy(gpu, data, size)};
    j.packed = device_copy(gpu, NULL, j.count * PACKED_CHUNK);
    j.plain_chunks = device_series(&j, (uintptr_t)j.plain, CHUNK, 0);
    j.packed_chunks = device_series(&j, (uintptr_t)j.packed, PACKED_CHUNK, 0);
    j.plain_sizes = device_series(&j, CHUNK, 0, j.count * CHUNK - size);
    j.packed_sizes = device_series(&j, 0, 0, 0);
    j.unpacked_sizes = device_series(&j, 0, 0, 0);
    j.statuses = device_series(&j, 0, 0, 0);
    return j;
}

static packing measure_nvcomp(rk_context *gpu, size_t rival, const void *data, uint64_t size)
{
    rival_job j = new_rival_job(gpu, data, size);
    codecs[rival].pack(&j);
    void *zeros = allocate(size, 1);
    must(rk_cuda_copy(gpu, j.plain, zeros, size));
    free(zeros);
    packing result = {.seconds = seconds_of((contender){.run = codecs[rival].unpack, .state = &j})};
    check_device_bytes(gpu, j.plain, data, size);

    size_t *sizes = NEW(size_t, j.count);
    must(rk_cuda_copy(gpu, sizes, j.packed_sizes, j.count * sizeof *sizes));
    for (size_t i = 0; i < j.count; i++)
        result.size += sizes[i];
    free(sizes);
    void *memory[] = {j.plain,       j.packed,       j.temp,           j.plain_chunks, j.packed_chunks,
                      j.plain_sizes, j.packed_sizes, j.unpacked_sizes, j.statuses};
    for (size_t i = 0; i < RK_COUNT_OF(memory); i++)
        rk_cuda_release(gpu, memory[i]);
    return result;
}
