/* How the macros of shader.h reach the library: each leaves a line of text in the compiled code, so that
 * exports are known without loading it, and without a GPU. The text is
 *
 *     @raykiln KIND LINE ORDER NUMBER NUMBER NUMBER NUMBER |TEXT|TEXT...@
 */
#ifndef RAYKILN_SHADER_DECLARATIONS_H
#define RAYKILN_SHADER_DECLARATIONS_H

#include "shader_interface.h"

/* In place of a type that a shader does not use. It counts as 0 bytes. */
typedef struct rk_none {
    char nothing;
} rk_none;

#ifdef __CUDACC__
#define RK_SERVICE_PROTOTYPE(result, name, ...) extern "C" __device__ result rk_service_##name(__VA_ARGS__);
RK_SHADER_SERVICES(RK_SERVICE_PROTOTYPE)
#undef RK_SERVICE_PROTOTYPE

template <typename T> constexpr uint32_t rk_size_at(const T *)
{
    return sizeof(T);
}

constexpr uint32_t rk_size_at(const rk_none *)
{
    return 0;
}

#define RK_SERVICE(self, name) rk_service_##name
#define RK_ORDER 0 /* NVRTC has no __COUNTER__, but keeps functions in order */
#define RK_SUFFIX __LINE__
#define RK_ASSEMBLY asm
#define RK_EMIT(text) "// @raykiln %0 %1 %2 %3 %4 %5 %6 |" text "@"
#define RK_KEPT __device__
#define RK_BODY static __forceinline__
#ifdef RK_FUSED
#define RK_ENTRY extern "C" __device__ __inline_hint__
#define RK_ENTRY_POINTER static RK_MAYBE_UNUSED
#else
#define RK_ENTRY extern "C" __device__ __noinline__
#define RK_ENTRY_POINTER extern "C" __device__
#endif
#else
#define rk_size_at(pointer) \
    _Generic((pointer), rk_none * : 0, const rk_none * : 0, default : sizeof *(pointer))
#define RK_SERVICE(self, name) (self)->launch->services->name
#define RK_ORDER __COUNTER__
#define RK_SUFFIX __COUNTER__
#define RK_ASSEMBLY __asm__
#define RK_EMIT(text) \
    ".pushsection .raykiln, \"a\"\n.ascii \"@raykiln %c0 %c1 %c2 %c3 %c4 %c5 %c6 |" text "@\"\n.popsection"
#define RK_KEPT static __attribute__((used))
#define RK_BODY static inline __attribute__((always_inline))
#define RK_ENTRY static __attribute__((flatten, noinline))
#define RK_ENTRY_POINTER __attribute__((visibility("default")))
#endif

#define RK_MAYBE_UNUSED __attribute__((unused))
#define RK_JOIN(a, b) a##b
#define RK_NUMBERED(prefix, number) RK_JOIN(prefix, number)

/* The prototype at the end takes the user's semicolon. */
#define RK_DECLARE(kind, function, a, b, c, d, texts) \
    RK_KEPT void function(void) \
    { \
        RK_ASSEMBLY volatile(RK_EMIT(texts) \
                             : \
                             : "n"((int)(kind)), "n"(__LINE__), "n"(RK_ORDER), "n"((int)(a)), "n"((int)(b)), \
                               "n"((int)(c)), "n"((int)(d))); \
    } \
    RK_KEPT void function(void)

#define RK_DECLARE_NAMELESS(kind, a, b, texts) \
    RK_DECLARE(kind, RK_NUMBERED(rk_declare_##kind, RK_SUFFIX), a, b, 0, 0, texts)

/* `call` is a statement that runs the body, whose parameters after `locals` come last here. */
#define RK_SHADER(kind, name, Globals, Locals, Payload, Attributes, Result, call, ...) \
    RK_DECLARE(kind, rk_declare_##name, rk_size_at((Globals *)0), rk_size_at((Locals *)0), \
               rk_size_at((Payload *)0), rk_size_at((Attributes *)0), #name); \
    RK_BODY Result rk_body_##name(const rk_shader *, const Globals *, const Locals *, ##__VA_ARGS__); \
    RK_ENTRY uint32_t rk_main_##name(const rk_shader *self) \
    { \
        const Globals *globals = (const Globals *)self->launch->globals; \
        const Locals *locals = (const Locals *)self->locals; \
        uint32_t result = 0; \
        call; \
        return result; \
    } \
    RK_ENTRY_POINTER const rk_shader_entry rk_entry_##name = rk_main_##name; \
    RK_BODY Result rk_body_##name(RK_MAYBE_UNUSED const rk_shader *self, \
                                  RK_MAYBE_UNUSED const Globals *globals, \
                                  RK_MAYBE_UNUSED const Locals *locals, ##__VA_ARGS__)

#endif
