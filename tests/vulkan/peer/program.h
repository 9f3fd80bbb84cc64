/* Any ray-tracing pipeline on the peer, dispatched from raykiln's own description. */
#ifndef TESTS_VULKAN_PROGRAM_H
#define TESTS_VULKAN_PROGRAM_H

#include "peer.h"

typedef struct peer_program peer_program;

typedef struct {
    rk_export_kind stage;
    const uint32_t *code; /* SPIR-V */
    size_t size;
} peer_shader;

#define PEER_SHADER(stage, array) \
    { \
        stage, array, sizeof(array) \
    }

/* Places among the shaders, or RK_NONE. `main` is a hit group's closest-hit shader. */
typedef struct {
    uint32_t main, any_hit, intersection;
} peer_group;

peer_program *peer_program_create(peer *p, const peer_shader *shaders, uint32_t shader_count,
                                  const peer_group *groups, uint32_t group_count, uint32_t max_depth);

/* NULL is allowed. */
void peer_program_free(peer *p, peer_program *program);

/* Writes RK_IDENTIFIER_SIZE bytes. */
void peer_identifier(peer *p, const peer_program *program, uint32_t group, void *out);

/* Tables are in host memory. The arguments, 128 bytes at most, become push constants. */
void peer_dispatch(peer *p, const peer_program *program, const rk_dispatch_desc *desc);

/* From now on, builds give instances their own hit_group. */
void peer_keep_hit_groups(peer *p);

#endif
