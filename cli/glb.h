/* Assembles a GLB file: JSON, and one buffer with a view and an accessor for each array. */
#ifndef CLI_GLB_H
#define CLI_GLB_H

#include "import/list.h"

#include <jansson.h>
#include <stdio.h>

typedef struct {
    json_t *root;
    list binary;
} glb;

rk_status glb_begin(glb *file);
void glb_free(glb *file);

/* Takes the item, which is NULL if making it ran out of memory, and adds it to an array of `parent`.
 * `index` may be NULL. */
rk_status glb_append(json_t *parent, const char *array, json_t *item, int *index);

rk_status glb_add_positions(glb *file, const float *xyz, size_t count, int *accessor);
rk_status glb_add_indices(glb *file, const uint32_t *indices, size_t count, int *accessor);

/* An output_writer for a glb. */
rk_status glb_write(FILE *stream, void *file);

#endif
