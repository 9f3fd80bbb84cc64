/* A guarded stack on which many fibers take turns. A waiting fiber keeps a copy of the few hundred bytes that
 * it was using, and gets them back at the same addresses. So the stack stays in the first-level cache, and a
 * thread needs one mapping rather than two for each fiber. */
#ifndef RK_PIPELINE_STACK_H
#define RK_PIPELINE_STACK_H

#include "base/context.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RK_HAS_REDZONES
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(RK_HAS_REDZONES)
#include <sanitizer/asan_interface.h>
#define RK_FORGET_FRAMES(start, size) __asan_unpoison_memory_region(start, size)
#else
#define RK_FORGET_FRAMES(start, size) ((void)(start), (void)(size))
#endif

typedef struct rk_stack {
    rk_buffer mapping;
    char *top;
} rk_stack;

rk_status rk_map_stack(uint64_t size, rk_stack *out);

/* A zeroed one is allowed. */
void rk_unmap_stack(rk_stack *stack);

/* Pushes the registers that a call must keep, which makes a place to come back to, and calls
 * choose(argument, that place) on the stack below `under`, or on this one if that is NULL. Then goes on from
 * the place that `choose` returns. Calls and returns stay paired, so the processor predicts them. */
typedef char *(*rk_place_chooser)(void *argument, char *from);
void rk_switch_stack(void *argument, rk_place_chooser choose, char *under);

#ifdef __aarch64__
enum { RK_PLACE_SIZE = 160, RK_PLACE_RETURN_AT = 8 };
#else
enum { RK_PLACE_SIZE = 64, RK_PLACE_RETURN_AT = 48 }; /* with a word in place of `start`'s return address */
#endif

/* A place that calls start(argument), which must not return, at the top of the stack. */
RK_INLINE char *rk_starting_place(const rk_stack *stack, void (*start)(void *argument))
{
    char *place = stack->top - RK_PLACE_SIZE;
    memset(place, 0, RK_PLACE_SIZE);
    memcpy(place + RK_PLACE_RETURN_AT, (void *)&start, sizeof start);
    return place;
}

#endif
