/* Triangles for concave polygons. */
#ifndef IMPORT_POLYGON_H
#define IMPORT_POLYGON_H

#include "import/import.h"

enum { MAX_CONCAVE_CORNERS = 10000 };

/* `fan` joins a polygon's first corner to each of its sides in turn. If that covers more than the polygon,
 * writes as many triangles that do not to `indices`, which may be the fan's own. */
rk_status mend_fan(const rk_triangles *fan, uint32_t *indices);

#endif
