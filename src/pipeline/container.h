/* A serialized pipeline, as docs/pipelines.md specifies it:
 *
 *   rk_container_header | rk_export for each export | rk_code_sizes for each library | their code |
 *   the fused kernel
 */
#ifndef RK_PIPELINE_CONTAINER_H
#define RK_PIPELINE_CONTAINER_H

#include "format/serialized.h"
#include "pipeline/object.h"

enum { RK_DATA_PIPELINE = 1 };

/* ELF's numbers. */
enum { RK_PROCESSOR_NONE = 0, RK_PROCESSOR_X86_64 = 62, RK_PROCESSOR_AARCH64 = 183 };

typedef struct rk_container_header {
    rk_identity identity; /* its version is that of the interface */
    uint64_t checksum;    /* XXH3 of all that follows it */
    uint32_t size;
    uint32_t processor, cuda_architecture; /* 0 without that code */
    uint32_t export_count, library_count;
    uint32_t stack_sizes[RK_BACK_ENDS];
    rk_shader_config shader_config;
    rk_pipeline_config pipeline_config;
    uint32_t fused_size, fused_version, fused_frame_size, fused_recursion, reserved;
    char root_signature[RK_SIGNATURE_TEXT_SIZE];
} rk_container_header;

typedef struct rk_code_sizes {
    uint32_t of[RK_STORED_FORMS];
} rk_code_sizes;

uint64_t rk_container_size(const rk_state_object *object);
uint64_t rk_container_checksum(const rk_context *ctx, const void *data, uint32_t size);
void rk_write_container(const rk_state_object *object, void *data);

/* Checks the data, and fills in a new object with a copy of it. Loads no code. */
rk_status rk_read_container(rk_state_object *object, const void *data, uint32_t size);

uint32_t rk_this_processor(void);

/* NULL for RK_PROCESSOR_NONE. */
const char *rk_processor_name(uint32_t processor);

#endif
