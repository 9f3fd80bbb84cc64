/* Runs kernels over the caller's arrays, wherever those are. */
#ifndef RK_CUDA_ARRAYS_H
#define RK_CUDA_ARRAYS_H

#include "cuda/device.h"

enum { RK_MAX_CALL_ARRAYS = 16 };

typedef struct rk_call_array {
    const char *name;
    size_t field_at; /* of its pointer, in the batch */
    uint32_t alignment;
    bool output;
    uint64_t stride; /* bytes for each item; 0 if all items share the array */
    uint64_t size;   /* if they share it */
} rk_call_array;

/* The first fields of an rk_call_array. */
#define RK_INPUT(type, field, align) .name = #field, .field_at = offsetof(type, field), .alignment = (align)
#define RK_OUTPUT(type, field, align) RK_INPUT(type, field, align), .output = true

/* Items first to first + count of a batch. Kernels index its arrays by an item's place in the whole call. */
typedef struct rk_call_part {
    size_t first;
    uint32_t count;
    rk_fault_key *fault;
    void *stream;
} rk_call_part;

typedef struct rk_array_call {
    void *batch; /* its pointers to host memory are replaced before each launch */
    size_t count;
    const rk_call_array *arrays;
    size_t array_count;
    rk_status (*launch)(rk_cuda *cuda, const void *batch, rk_call_part part);
} rk_array_call;

/* Only queues the work if every array is in device memory. Otherwise it waits, and returns any fault. */
rk_status rk_cuda_run_over_arrays(rk_cuda *cuda, const rk_array_call *call);

#endif
