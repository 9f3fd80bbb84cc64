/* A model while a reader fills it, and the readers. */
#ifndef IMPORT_MODEL_H
#define IMPORT_MODEL_H

#include "import/import.h"
#include "import/list.h"
#include "import/place.h"

typedef struct {
    import_model result;
    const char *path;
    list meshes;     /* of rk_mesh */
    list placements; /* of rk_placement */
    list blocks;     /* of pointers, freed with the model */
    list warnings;
    uint64_t non_surfaces;          /* how many points, lines and curves were left out */
    uint64_t input_size, used_size; /* of the files read, and of what model_allocate and placements took */
} model;

/* Parts of a file may refer to the same data again and again. A model may take this much memory, and this
 * many times its files' size more, so that a small file cannot fill the machine. */
enum { FREE_MODEL_SIZE = 256 << 20, MAX_MODEL_GROWTH = 256 };

/* Zeroed memory that lasts as long as the model. On NULL the message is set: return RK_OUT_OF_MEMORY. */
void *model_allocate(model *out, uint64_t count, size_t size);

/* The model takes the list's memory, and leaves it empty. */
rk_status model_adopt(model *out, list *items);

/* Copies the name. The geometries must last as long as the model. */
rk_status model_add_mesh(model *out, const char *name, const rk_geometry *geometries, size_t count);
rk_status model_add_placement(model *out, const rk_placement *placement);

RK_PRINTF(2, 3) rk_status model_warn(model *out, const char *format, ...);

/* RK_LIMIT if one mesh cannot hold so many. */
rk_status check_mesh_size(uint64_t vertex_count, uint64_t triangle_count);

typedef rk_status model_reader(model *out, const uint8_t *bytes, size_t size);
model_reader read_obj, read_ply, read_stl, read_off, read_gltf, read_with_assimp;

#endif
