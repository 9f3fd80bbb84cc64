/* Gets a command its scene. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "cli/command.h"
#include "import/table.h"

/* Reads mesh files on all threads, prints their warnings, and builds self->scene of them all in order.
 * `settings` gives build_flags and reuse. */
rk_status build_scene(session *self, const char *const *paths, size_t count, rk_scene_desc settings,
                      double *build_seconds);

/* Opens a scene file as self->scene, or builds a mesh file on the spot. */
rk_status load_scene(session *self, const char *path);

/* For a command that answers each row of a table: checks its output, then opens the table and the scene.
 * Close the table after a failure too. */
rk_status load_table_and_scene(session *self, const char *path, const table_layout *layout,
                               const char *output, table *out);

#endif
