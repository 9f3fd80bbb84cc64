/* Seeds that the library makes itself, so that they follow the format. CORPUS is the fuzzer's folder. */
#ifndef TESTS_FUZZ_SEEDING_H
#define TESTS_FUZZ_SEEDING_H

#include "scene/file.h"
#include "support/stored.h"

/* Between them, builds with these give every kind of record. */
static const uint32_t seed_flags[] = {RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_MINIMIZE_MEMORY,
                                      RK_BUILD_ALLOW_UPDATE};

static inline void add_seed(const void *data, uint64_t size)
{
    static int count;
    char path[RK_PATH_SIZE];
    snprintf(path, sizeof path, "%s/seed-%d", CORPUS, count++);
    CHECK_OK(rk_write_file(path, data, size));
}

#endif
