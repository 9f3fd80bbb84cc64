/* Engines flush denormals, unmask exceptions and change rounding. Every entry point and task runs in the
 * default IEEE mode, and gives the caller's back. */
#ifndef RK_BASE_FLOAT_MODE_H
#define RK_BASE_FLOAT_MODE_H

#include "base/compiler.h"

typedef uint64_t rk_float_mode;

#if defined(__x86_64__)
enum { RK_IEEE_MODE = 0x1F80, RK_MODE_STICKY_FLAGS = 0x3F };

RK_INLINE rk_float_mode rk_read_float_mode(void)
{
    uint32_t mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
}

RK_INLINE void rk_write_float_mode(rk_float_mode mode)
{
    uint32_t word = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}
#elif defined(__aarch64__)
enum { RK_IEEE_MODE = 0, RK_MODE_STICKY_FLAGS = 0 };

RK_INLINE rk_float_mode rk_read_float_mode(void)
{
    rk_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

RK_INLINE void rk_write_float_mode(rk_float_mode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "raykiln needs x86-64 or AArch64"
#endif

RK_INLINE bool rk_is_ieee_mode(rk_float_mode mode)
{
    return (mode & ~(rk_float_mode)RK_MODE_STICKY_FLAGS) == RK_IEEE_MODE;
}

/* Returns the mode to give to rk_restore_float_mode. */
RK_INLINE rk_float_mode rk_enter_ieee_mode(void)
{
    rk_float_mode callers = rk_read_float_mode();
    if (RK_RARELY(!rk_is_ieee_mode(callers)))
        rk_write_float_mode(RK_IEEE_MODE);
    return callers;
}

RK_INLINE void rk_restore_float_mode(rk_float_mode callers)
{
    if (RK_RARELY(!rk_is_ieee_mode(callers)))
        rk_write_float_mode(callers);
}

#endif
