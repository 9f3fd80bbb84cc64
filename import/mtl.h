/* Finds which of an OBJ file's faces are not opaque. */
#ifndef IMPORT_MTL_H
#define IMPORT_MTL_H

#include "import/surface.h"
#include "import/text.h"

typedef struct {
    word material;
    uint32_t first_triangle;
} material_use;

/* Adds the names (words that last as long as the model) from one MTL file. */
rk_status find_see_through_materials(model *out, const uint8_t *bytes, size_t size, list *names);

/* Reads the libraries (words: what follows each "mtllib") and sets the mesh's changes of opacity from the
 * material_uses. A library that cannot be read gives a warning. */
rk_status apply_materials(surface *mesh, list *libraries, const list *uses);

#endif
