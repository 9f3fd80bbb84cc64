/* The part of the CUDA driver API that the library uses, declared here so that building needs no toolkit.
 * Handles and device addresses are all pointers, and every function returns a CUresult. */
#ifndef RK_CUDA_DRIVER_H
#define RK_CUDA_DRIVER_H

#include "base/compiler.h"
#include "base/status.h"

#define RK_DRIVER_FUNCTIONS(X) \
    X(cuInit, unsigned flags) \
    X(cuGetErrorString, int result, const char **text) \
    X(cuDeviceGetCount, int *count) \
    X(cuDeviceGet, int *device, int ordinal) \
    X(cuDeviceGetName, char *name, int size, int device) \
    X(cuDeviceGetAttribute, int *value, int attribute, int device) \
    X(cuDevicePrimaryCtxRetain, void **context, int device) \
    X(cuDevicePrimaryCtxRelease_v2, int device) \
    X(cuCtxPushCurrent_v2, void *context) \
    X(cuCtxPopCurrent_v2, void **context) \
    X(cuCtxGetDevice, int *device) \
    X(cuCtxGetLimit, size_t *value, int limit) \
    X(cuCtxSetLimit, int limit, size_t value) \
    X(cuLinkCreate_v2, unsigned count, int *options, void **values, void **linker) \
    X(cuLinkAddData_v2, void *linker, int type, const void *data, size_t size, const char *name, \
      unsigned count, int *options, void **values) \
    X(cuLinkComplete, void *linker, void **image, size_t *size) \
    X(cuLinkDestroy, void *linker) \
    X(cuModuleGetGlobal_v2, void **address, size_t *size, void *module, const char *name) \
    X(cuModuleLoadData, void **module, const void *image) \
    X(cuModuleUnload, void *module) \
    X(cuModuleGetFunction, void **function, void *module, const char *name) \
    X(cuFuncGetAttribute, int *value, int attribute, void *function) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, void *function, int threads, size_t shared) \
    X(cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
      unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **arguments, void **extra) \
    X(cuStreamCreate, void **stream, unsigned flags) \
    X(cuStreamDestroy_v2, void *stream) \
    X(cuStreamSynchronize, void *stream) \
    X(cuStreamWaitEvent, void *stream, void *event, unsigned flags) \
    X(cuStreamIsCapturing, void *stream, int *status) \
    X(cuEventCreate, void **event, unsigned flags) \
    X(cuEventDestroy_v2, void *event) \
    X(cuEventRecord, void *event, void *stream) \
    X(cuEventSynchronize, void *event) \
    X(cuMemAlloc_v2, void **memory, size_t size) \
    X(cuMemFree_v2, void *memory) \
    X(cuMemHostAlloc, void **memory, size_t size, unsigned flags) \
    X(cuMemFreeHost, void *memory) \
    X(cuMemcpyAsync, void *destination, const void *source, size_t size, void *stream) \
    X(cuMemsetD8Async, void *destination, unsigned char value, size_t size, void *stream) \
    X(cuPointerGetAttributes, unsigned count, const int *attributes, void **values, const void *pointer)

enum {
    RK_CU_ERROR_OUT_OF_MEMORY = 2,
    RK_CU_DEVICE_MULTIPROCESSORS = 16,
    RK_CU_DEVICE_CAPABILITY_MAJOR = 75,
    RK_CU_DEVICE_CAPABILITY_MINOR = 76,
    RK_CU_FUNCTION_MAX_THREADS = 0,
    RK_CU_LIMIT_STACK_SIZE = 0,
    RK_CU_JIT_MAX_REGISTERS = 0,
    RK_CU_JIT_ERROR_LOG = 5,
    RK_CU_JIT_ERROR_LOG_SIZE = 6,
    RK_CU_INPUT_PTX = 1,
    RK_CU_INPUT_FAT_BINARY = 2,
    RK_CU_STREAM_NON_BLOCKING = 1,
    RK_CU_EVENT_DISABLE_TIMING = 2,
    RK_CU_POINTER_MEMORY_TYPE = 2,
    RK_CU_POINTER_DEVICE_POINTER = 3,
    RK_CU_POINTER_RANGE_START = 11,
    RK_CU_POINTER_RANGE_SIZE = 12,
    RK_CU_MEMORY_HOST = 1
};

typedef struct rk_driver {
    void *library;
#define RK_DRIVER_MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    RK_DRIVER_FUNCTIONS(RK_DRIVER_MEMBER)
#undef RK_DRIVER_MEMBER
} rk_driver;

/* RK_UNSUPPORTED without a driver or a GPU. The driver then stays loaded, as it has threads of its own. */
rk_status rk_driver_open(rk_driver *driver);

/* RK_OK, or RK_OUT_OF_MEMORY or RK_DEVICE_ERROR with the driver's words for `result`. */
rk_status rk_driver_status(const rk_driver *driver, int result, const char *function);

/* Calls a driver function of an rk_cuda. */
#define RK_CU(cuda, function, ...) \
    rk_driver_status(&(cuda)->driver, (cuda)->driver.function(__VA_ARGS__), #function)

#endif
