/* What the compression tests share. Release every rk_buffer here with free(). */
#ifndef TESTS_SUPPORT_PACKED_H
#define TESTS_SUPPORT_PACKED_H

#include "support/stored.h"

/* In memory of exactly its size. */
rk_buffer compressed_copy(rk_context *ctx, const rk_accel *accel, uint32_t form);

/* A built world of one mesh. */
test_world built_world_of(rk_context *ctx, test_mesh mesh, uint32_t build_flags);

/* Recomputes a stream's checksums after a change, where its sizes still allow it. */
void reseal_stream(void *stream, uint64_t size);

/* Changes a few random bytes of a stream, past its identifier, and reseals it. */
void mutate_stream(random_source *random, rk_buffer stream);

#endif
