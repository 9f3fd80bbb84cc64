/* A plain reader of scene files. It follows docs/format.md, and shares no code with the library. */
#ifndef TESTS_FORMAT_READER_H
#define TESTS_FORMAT_READER_H

#include "support/check.h"

typedef struct {
    double min[3], max[3];
} read_box;

typedef struct {
    float corner[3][3];
    uint32_t copies; /* 0 if it is inactive */
} read_primitive;

/* One copy of a primitive, or one instance in a tree. */
typedef struct {
    uint32_t id;
    bool may_be_split;
    read_box held; /* what every box on the way to it holds, with 1/64 of a cell to spare */
} read_reference;

typedef struct {
    const uint8_t *bytes;
    const char *name;
    double centre[3];
    uint32_t kind, item_count;
    read_primitive *primitives; /* by id */
    read_reference *references;
    uint32_t reference_count;
} read_structure;

typedef struct {
    float inverse[3][3], transform[3][4];
    uint32_t id_and_mask, hit_group_and_flags, visible;
    uint32_t mesh; /* RK_NONE if it is inactive */
} read_instance;

typedef struct {
    uint32_t mesh_count;
    read_structure *meshes, tlas;
    read_instance *instances;
    double origin[3];
} read_scene;

/* Fails the test if the bytes break a rule of the format. The result refers to them. */
read_scene read_scene_file(const void *bytes, uint64_t size);
void free_read_scene(read_scene *scene);

/* The geometry that an id belongs to, with that geometry's flags and the id's primitive index. */
uint32_t read_geometry_of(const read_structure *blas, uint32_t id, uint32_t *flags, uint32_t *primitive);

/* Fails the test unless the boxes are padded as the page says. */
void check_box_padding(const read_scene *scene);

/* The nearest hit on a triangle, found with no tree. */
rk_hit read_closest_hit(const read_scene *scene, const rk_ray64 *ray, uint32_t mask);

#endif
