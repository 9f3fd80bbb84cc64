/* Runs a kernel's blocks one after another, with a fiber for each thread. A fiber runs until it must wait for
 * its warp or block, so code that leans on lanes keeping in step without a barrier goes wrong here. */
#ifndef TESTS_CUDA_EMULATOR_THREADS_HPP
#define TESTS_CUDA_EMULATOR_THREADS_HPP

#include <cstddef>
#include <cstdint>

namespace emulator
{
enum { WARP_SIZE = 32 };

struct kernel {
    const char *name;
    void (*run)(const void *argument);
    size_t argument_size;
    unsigned block_size;
    const kernel *next;

    kernel(const char *name, void (*run)(const void *), size_t argument_size, unsigned block_size);
};

const kernel *find_kernel(const char *name);
void run_grid(const kernel &function, unsigned blocks, const void *argument);

/* Waits for the warp's running lanes, and returns the value that each gave. Lanes that have ended give 0. */
const uint64_t *exchange(uint32_t lanes, uint64_t value);
void wait_for_block();

struct dimension {
    unsigned x;
};
} // namespace emulator

extern emulator::dimension threadIdx, blockIdx, blockDim, gridDim;

#endif
