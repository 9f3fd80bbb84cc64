/* Choosing among the versions of a routine that are built for each instruction set. */
#ifndef RK_BASE_ISA_H
#define RK_BASE_ISA_H

#include "raykiln/context.h"

/* The best that the processor has and the operating system saves the registers of. */
rk_isa rk_best_isa(void);

bool rk_has_isa(rk_isa isa);

/* name_portable, name_avx2 or name_avx512. On Arm the compiler's own vectors in name_portable are NEON. */
#ifdef __x86_64__
#define RK_FOR_ISA(isa, name) \
    ((isa) == RK_ISA_AVX512 ? name##_avx512 : (isa) == RK_ISA_AVX2 ? name##_avx2 : name##_portable)
#else
#define RK_FOR_ISA(isa, name) ((void)(isa), name##_portable)
#endif

/* The same or name_neon, for code that is written over the vector headers of src/cpu. */
#ifdef __aarch64__
#define RK_FOR_VECTORS(isa, name) ((isa) == RK_ISA_NEON ? name##_neon : name##_portable)
#else
#define RK_FOR_VECTORS RK_FOR_ISA
#endif

#endif
