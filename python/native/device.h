/* One CUDA context for each GPU, made when an array on it is first seen, and structures' copies there. */
#ifndef PYTHON_DEVICE_H
#define PYTHON_DEVICE_H

#include "structure.h"

#include <pthread.h>

typedef enum packing_kernel {
    PACK_RAYS,
    PACK_COLUMNS,
    MEND_FLAGS,
    PLACE_INSTANCES,
    FINISH_WORLDS,
    PACKING_KERNELS
} packing_kernel;

typedef struct device {
    int ordinal;
    rk_context *ctx;
    pid_t process;
    pthread_mutex_t lock;
    void *kernels[PACKING_KERNELS];
} device;

/* These two need the GIL. The first gives NULL with an exception set. */
device *find_device(int ordinal);
void release_device_copies(structure *owner);

/* The rest run without the GIL, between these two. Call the second, which returns `status`, whatever the
 * first gives. */
rk_status enter_device(device *gpu, void *stream);
rk_status leave_device(device *gpu, rk_status status);

/* Where a structure is on the device. The first time, it is copied there with all that it refers to. */
rk_status locate_on_device(device *gpu, structure *wanted, const void **out);

/* With a thread for each of `count` items. */
rk_status launch_kernel(device *gpu, packing_kernel kernel, uint64_t count, void *arguments);

rk_status wait_for_stream(device *gpu);

#endif
