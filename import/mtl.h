/* Finds which of an OBJ file's faces are not opaque. */
#ifndef IMPORT_MTL_H
#define IMPORT_MTL_H

#include "import/surface.h"
#include "import/text.h"

typedef struct {
    word material;
    uint32_t first_triangle;
} material_use;

/* Reads the libraries (words: what follows each "mtllib") and sets the mesh's changes of opacity from the
 * material_uses. A library that cannot be read gives a warning. */
rk_status apply_materials(surface *mesh, list *libraries, const list *uses);

#endif
