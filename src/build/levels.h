/* Building and updating each level of structure. The job's shape and the sizes of its buffers are checked. */
#ifndef RK_BUILD_LEVELS_H
#define RK_BUILD_LEVELS_H

#include "build/build.h"
#include "build/kernels.h"

uint64_t rk_blas_tables_size(const rk_build_shape *shape);
uint64_t rk_blas_scratch_size(const rk_build_shape *shape);
rk_status rk_build_blas(const rk_build_job *job, uint64_t capacity, rk_room_finder finder);

uint64_t rk_tlas_tables_size(const rk_build_shape *shape);
uint64_t rk_tlas_scratch_size(const rk_build_shape *shape);
rk_status rk_build_tlas(const rk_build_job *job, uint64_t capacity, const double *origin);

/* An update's scratch memory, besides that of rk_refit_scratch_size, which comes first. */
uint64_t rk_blas_update_scratch_size(const rk_build_shape *shape);
uint64_t rk_tlas_update_scratch_size(const rk_build_shape *shape);
rk_status rk_update_blas(const rk_build_job *job, uintptr_t scratch);
rk_status rk_update_tlas(const rk_build_job *job, uintptr_t scratch);

/* What the two updates share. */
uint64_t rk_refit_scratch_size(uint32_t node_count);

/* Copies the source to the result if they differ, and refits its tree, bounds and flags. */
rk_status rk_refit_tree(const rk_build_job *job, rk_mesh_list meshes, const rk_piece *instances);

/* Gives each mesh's rk_source_record.index_hash. */
rk_status rk_hash_indices(const rk_build_job *job, rk_mesh_list meshes, _Atomic uint64_t *hashes);

#endif
