/* Quick readers for text as exporters write it. Each stops before the first row that is anything else or is
 * near the end, and leaves it to the format's own reader, which also names the faults. */
#ifndef IMPORT_PLAIN_ROWS_H
#define IMPORT_PLAIN_ROWS_H

#include "import/surface.h"
#include "import/text.h"

/* Lines of "x y z". These two count in *done, and stop when it reaches `count`. */
rk_status read_plain_points(surface *mesh, text *in, uint64_t count, uint64_t *done);

/* Lines of "3 a b c", with indices among the mesh's vertices. */
rk_status read_plain_triangles(surface *mesh, text *in, uint64_t count, uint64_t *done);

/* STL's facets of three vertices, in lower case. */
rk_status read_plain_facets(surface *mesh, text *in);

#endif
