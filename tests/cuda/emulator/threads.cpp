#include "threads.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

emulator::dimension threadIdx, blockIdx, blockDim, gridDim;

namespace emulator
{
namespace
{
enum { MAX_THREADS = 1024, STACK_SIZE = 64 << 10 };

struct barrier {
    unsigned members, arrived, round;
};

struct warp {
    barrier gate;
    uint64_t values[2][WARP_SIZE]; /* by the round's parity, as one lane may run a round ahead */
};

/* The compiler's own jumps, unlike swapcontext, make no system call. */
typedef void *jump_target[5];

struct fiber {
    jump_target resume;
    bool exists, running;
    const barrier *awaited;
    unsigned awaited_round;
    alignas(16) char stack[STACK_SIZE];
};

const kernel *kernels, *current;
const void *current_argument;
fiber fibers[MAX_THREADS];
warp warps[MAX_THREADS / WARP_SIZE];
barrier block_gate;
jump_target scheduler;

[[noreturn]] void die(const char *why)
{
    fprintf(stderr, "%s, block %u: %s\n", current->name, blockIdx.x, why);
    abort();
}

[[noreturn]] __attribute__((noinline)) void jump(jump_target target)
{
    __builtin_longjmp(target, 1);
}

__attribute__((noinline)) void switch_to(jump_target target, jump_target back)
{
    if (!__builtin_setjmp(back))
        jump(target);
}

void open_if_complete(barrier &gate)
{
    if (gate.arrived < gate.members)
        return;
    gate.arrived = 0;
    gate.round++;
}

void wait_at(barrier &gate)
{
    fiber &self = fibers[threadIdx.x];
    self.awaited = &gate;
    self.awaited_round = gate.round;
    gate.arrived++;
    open_if_complete(gate);
    switch_to(scheduler, self.resume);
}

void leave(barrier &gate)
{
    gate.members--;
    open_if_complete(gate);
}

void fiber_main()
{
    for (;;) {
        current->run(current_argument);
        fibers[threadIdx.x].running = false;
        leave(warps[threadIdx.x / WARP_SIZE].gate);
        leave(block_gate);
        switch_to(scheduler, fibers[threadIdx.x].resume);
    }
}

__attribute__((noinline)) void create(fiber &self)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {self.stack, 0, sizeof self.stack};
    makecontext(&context, fiber_main, 0);
    self.exists = true;
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

/* Gives each thread that can go on one turn, and returns how many did. */
unsigned take_turns()
{
    unsigned turns = 0;
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
        fiber &next = fibers[threadIdx.x];
        if (!next.running || (next.awaited && next.awaited->round == next.awaited_round))
            continue;
        next.awaited = nullptr;
        turns++;
        if (next.exists)
            switch_to(next.resume, scheduler);
        else
            create(next);
    }
    return turns;
}

void run_block()
{
    block_gate = {blockDim.x, 0, 0};
    for (unsigned i = 0; i < blockDim.x; i++) {
        warps[i / WARP_SIZE].gate = {i % WARP_SIZE + 1, 0, 0};
        fibers[i].running = true;
    }
    while (block_gate.members)
        if (!take_turns())
            die("its threads wait for each other at different barriers");
}
} // namespace

kernel::kernel(const char *kernel_name, void (*function)(const void *), size_t size, unsigned threads)
    : name(kernel_name), run(function), argument_size(size), block_size(threads), next(kernels)
{
    kernels = this;
}

const kernel *find_kernel(const char *name)
{
    const kernel *found = kernels;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    return found;
}

/* Backwards, to catch a block that counts on those before it. */
void run_grid(const kernel &function, unsigned blocks, const void *argument)
{
    current = &function;
    current_argument = argument;
    gridDim.x = blocks;
    blockDim.x = function.block_size;
    for (blockIdx.x = blocks; blockIdx.x--;)
        run_block();
}

const uint64_t *exchange(uint32_t lanes, uint64_t value)
{
    if (lanes != UINT32_MAX)
        die("the emulator has collectives only for whole warps");
    warp &own = warps[threadIdx.x / WARP_SIZE];
    uint64_t *values = own.values[own.gate.round % 2];
    if (!own.gate.arrived)
        memset(values, 0, sizeof own.values[0]);
    values[threadIdx.x % WARP_SIZE] = value;
    wait_at(own.gate);
    return values;
}

void wait_for_block()
{
    wait_at(block_gate);
}
} // namespace emulator
