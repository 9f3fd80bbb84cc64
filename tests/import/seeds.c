#include "seeds.h"

#include "import/source.h"

#include <glob.h>

void for_each_seed(file_check *check)
{
    glob_t found;
    CHECK(glob(SEEDS "/{obj,mtl,ply,stl,off,gltf,csv,npy}/*", GLOB_BRACE, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        source file;
        CHECK_OK(source_open(found.gl_pathv[i], &file));
        check(found.gl_pathv[i], file.bytes, file.size);
        source_close(&file);
    }
    globfree(&found);
}
