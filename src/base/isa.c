#include "base/isa.h"

#include "base/compiler.h"

rk_isa rk_best_isa(void)
{
#ifdef __x86_64__
    /* Every processor with these also has F16C, LZCNT and POPCNT. */
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi") ||
        !__builtin_cpu_supports("bmi2"))
        return RK_ISA_PORTABLE;
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vbmi") ||
        !__builtin_cpu_supports("avx512vbmi2"))
        return RK_ISA_AVX2;
    return RK_ISA_AVX512;
#else
    return RK_ISA_NEON;
#endif
}

bool rk_has_isa(rk_isa isa)
{
    rk_isa best = rk_best_isa();
    return isa <= RK_ISA_PORTABLE || isa == best || (isa == RK_ISA_AVX2 && best == RK_ISA_AVX512);
}

const char *rk_isa_name(rk_isa isa)
{
    static const char *const names[] = {"best", "portable", "avx2", "avx512", "neon"};
    return (size_t)isa < RK_COUNT_OF(names) ? names[isa] : "unknown";
}
