/* The process that runs assimp, and the records that it hands back. */
#ifndef IMPORT_ASSIMP_CHILD_H
#define IMPORT_ASSIMP_CHILD_H

#include "base/status.h"
#include "raykiln/scene.h"

#include <stdio.h>

enum { RECORD_MESH, RECORD_PLACEMENT, RECORD_FAILURE, RECORD_END };

/* A mesh is followed by its geometries. */
typedef struct {
    uint32_t kind;
    uint32_t geometry_count;
    rk_status status;
    rk_placement placement;
    char text[RK_MESSAGE_SIZE / 2]; /* a mesh's name, or why the file was refused */
} assimp_record;

/* Followed by float32 vertices, then uint32 indices. */
typedef struct {
    uint32_t flags, vertex_count, triangle_count, non_surfaces;
} assimp_geometry;

/* Loads assimp, reads the file, and writes records up to RECORD_END or RECORD_FAILURE. It frees nothing. */
void convert_with_assimp(const char *path, FILE *stream);

#endif
