#include "pipeline/stack.h"

#include <inttypes.h>
#include <sys/mman.h>

enum { GUARD_SIZE = 64 << 10 };

rk_status rk_map_stack(uint64_t size, rk_stack *out)
{
    uint64_t usable = rk_align_up(size, GUARD_SIZE), whole = usable + 2 * GUARD_SIZE;
    char *start = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (start != MAP_FAILED)
        *out = (rk_stack){{start, whole}, start + GUARD_SIZE + usable};
    if (start == MAP_FAILED || mprotect(start + GUARD_SIZE, usable, PROT_READ | PROT_WRITE) != 0)
        return RK_FAIL(RK_OUT_OF_MEMORY, "no memory for a stack of %" PRIu64 " bytes", size);
    return RK_OK;
}

void rk_unmap_stack(rk_stack *stack)
{
    if (!stack->top)
        return;
    RK_FORGET_FRAMES(stack->mapping.data, stack->mapping.size);
    munmap(stack->mapping.data, stack->mapping.size);
}

/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl rk_switch_stack\n"
        ".hidden rk_switch_stack\n"
        ".type rk_switch_stack, %function\n"
        ".p2align 4\n"
        "rk_switch_stack:\n"
#ifdef __aarch64__
        "stp x29, x30, [sp, -160]!\n"
        "stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]\n"
        "stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]\n"
        "stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
        "mov x19, x0\n"
        "mov x3, x1\n"
        "mov x1, sp\n"
        "cmp x2, 0\n"
        "csel x2, x1, x2, eq\n"
        "mov sp, x2\n"
        "blr x3\n"
        "mov sp, x0\n"
        "mov x0, x19\n"
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]\n"
        "ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]\n"
        "ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"
        "ldp x29, x30, [sp], 160\n"
#else
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rdi, %rbx\n"
        "mov %rsi, %rax\n"
        "mov %rsp, %rsi\n"
        "test %rdx, %rdx\n"
        "cmovz %rsp, %rdx\n"
        "and $-16, %rdx\n"
        "mov %rdx, %rsp\n"
        "call *%rax\n"
        "mov %rax, %rsp\n"
        "mov %rbx, %rdi\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
#endif
        "ret\n"
        ".size rk_switch_stack, . - rk_switch_stack\n"
        ".popsection");
/* clang-format on */
