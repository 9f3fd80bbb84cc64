/* cmocka, with assertions about statuses and a seeded random generator. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include "base/status.h"
#include "support/posix.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <raykiln.h>

/* Ends the test. Unlike cmocka's own failure, the static analyser knows that it does. */
_Noreturn RK_PRINTF(3, 4) void fail_at(const char *file, int line, const char *format, ...);
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

void check_status(rk_status got, rk_status expected, const char *words, const char *file, int line);
#define CHECK_OK(call) check_status(call, RK_OK, "", __FILE__, __LINE__)
/* The call fails with this status, and its message has these words in it. */
#define CHECK_FAILS(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

/* The instruction set that this processor has after `isa`, or RK_ISA_BEST. There are at most MAX_ISAS. */
rk_isa next_isa(rk_isa isa);
enum { MAX_ISAS = 3 };
#define FOR_EACH_ISA(isa) for (rk_isa isa = RK_ISA_PORTABLE; (isa) != RK_ISA_BEST; (isa) = next_isa(isa))

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Exactly `size` bytes aligned to RK_ALIGNMENT, full of junk. Release them with free(). */
void *junk_memory(size_t size);

typedef struct {
    uint64_t state;
} random_source;

uint32_t random_bits(random_source *source);
uint32_t random_below(random_source *source, uint32_t limit);
float random_between(random_source *source, float low, float high);

#endif
