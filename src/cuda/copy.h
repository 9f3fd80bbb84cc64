/* The lifecycle of structures in memory that the GPU can see. Each call enters the CUDA context, and waits.
 */
#ifndef RK_CUDA_COPY_H
#define RK_CUDA_COPY_H

#include "cuda/verify.h"

typedef struct rk_copy_launch {
    const rk_accel *source;
    rk_accel *copy;
    uint64_t *table;
    rk_serialized_header *serialized; /* NULL for a live copy */
    rk_accel header;
    rk_hash_secret secret;
} rk_copy_launch;

/* Checks that `accel` is a structure that the GPU can see, and reads its header. */
rk_status rk_cuda_read_header(struct rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel *out);

/* Makes a clone in memory from rk_allocate. A TLAS's entries stay addresses on the device. */
rk_status rk_cuda_download(struct rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel **out);

/* For these the caller has read the source's header, and checked that the destination is large enough and
 * apart. Serialized and decoded data may be in any memory. */
rk_status rk_cuda_clone(struct rk_cuda *cuda, void *destination, const rk_accel *source,
                        const rk_accel *header, uint64_t capacity);
rk_status rk_cuda_serialize(struct rk_cuda *cuda, void *destination, const rk_accel *source,
                            const rk_accel *header);
rk_status rk_cuda_decode(struct rk_cuda *cuda, void *destination, const rk_accel *source);

/* As rk_deserialize_in_place, RK_COPY_DESERIALIZE and rk_check_tlas. */
rk_status rk_cuda_deserialize_in_place(struct rk_cuda *cuda, const void *data, uint64_t size,
                                       const rk_accel **out);
rk_status rk_cuda_deserialize(struct rk_cuda *cuda, rk_buffer destination, const void *data, uint64_t size);
rk_status rk_cuda_check_tlas(struct rk_cuda *cuda, const rk_accel *tlas);

#endif
