/* What a PLY file says that it holds. */
#ifndef IMPORT_PLY_HEADER_H
#define IMPORT_PLY_HEADER_H

#include "import/list.h"
#include "import/scalar.h"
#include "import/text.h"

typedef enum { PLY_X, PLY_Y, PLY_Z, PLY_UNUSED, PLY_FACE, PLY_STRIPS } ply_role;

typedef struct {
    scalar_type type;
    scalar_type length_type; /* SCALAR_NONE unless it is a list */
    ply_role role;
} ply_property;

typedef struct {
    word name;
    uint64_t count;
    size_t first_property, property_count;
} ply_element;

typedef struct {
    bool is_text, is_big_endian;
    list elements, properties;
} ply_header;

/* Leaves the cursor at the first byte of the data. The caller frees the lists, after a failure too. */
rk_status read_ply_header(text *in, ply_header *out);

#endif
