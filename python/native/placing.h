/* One scene's instances, placed anew in each of many worlds. C and CUDA share this. */
#ifndef PYTHON_PLACING_H
#define PYTHON_PLACING_H

#include "columns.h"
#include "format/layout.h"

/* What an instance has in every world. */
typedef struct instance_model {
    rk_instance instance; /* without its transform and BLAS */
    double centre[3];     /* of its mesh */
    double reach;
} instance_model;

typedef struct placing_launch {
    column transforms; /* its first two strides go from world to world and from instance to instance */
    uint64_t world_count, instance_count;
    double origin[3];             /* of every world */
    const instance_model *models; /* followed by the address of each one's BLAS */
    rk_instance *instances;       /* of all worlds */
    const rk_accel **roots;
    char *tlases;
    uint64_t tlas_size;
} placing_launch;

RK_SHARED rk_instance place_instance(const placing_launch *job, uint64_t world, uint64_t index)
{
    const instance_model *model = &job->models[index];
    const int64_t *strides = job->transforms.strides;
    sensor_pose pose = read_pose(&job->transforms, (int64_t)world * strides[0] + (int64_t)index * strides[1]);
    rk_instance instance = model->instance;
    instance.blas = ((const rk_accel *const *)(job->models + job->instance_count))[index];
    for (int r = 0; r < 3; r++) {
        double *row = pose.rows[r];
        row[3] = row[0] * model->centre[0] + row[1] * model->centre[1] + row[2] * model->centre[2] + row[3] -
                 job->origin[r];
        for (int c = 0; c < 4; c++)
            instance.transform[r][c] = (float)row[c];
    }
    return instance;
}

#endif
