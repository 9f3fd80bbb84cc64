/* The URIs of glTF buffers. */
#ifndef IMPORT_URI_H
#define IMPORT_URI_H

#include "import/source.h"

/* Takes base64 data, and relative paths that stay in the model's folder. Refuses every other scheme. */
rk_status open_uri(const char *model_path, const char *uri, source *out);

#endif
