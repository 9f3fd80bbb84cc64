/* build/raykiln-bench-readers MESH...: our readers against assimp, from a cached file to triangles in memory.
 * Assimp only triangulates, which is the least that gives triangles. */
#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include "import/import.h"
#include "import/source.h"
#include "report.h"

enum { REPEATS = 5 };

typedef struct {
    const char *path;
    import_model *ours;
    const struct aiScene *theirs;
} reading;

static void read_ours(void *state)
{
    reading *job = state;
    must(import_file(job->path, &job->ours));
}

static void free_ours(void *state)
{
    import_free(((reading *)state)->ours);
}

static void read_theirs(void *state)
{
    reading *job = state;
    job->theirs = aiImportFile(job->path, aiProcess_Triangulate);
    if (!job->theirs)
        die("%s: %s", job->path, aiGetErrorString());
}

static void free_theirs(void *state)
{
    aiReleaseImport(((reading *)state)->theirs);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        die("usage: %s MESH...", argv[0]);
    report results = {0};
    for (int i = 1; i < argc; i++) {
        reading job = {.path = argv[i]};
        race readers = {.repeats = REPEATS, .threads = 1};
        race_enter(&readers, (contender){read_ours, free_ours, &job});
        race_enter(&readers, (contender){read_theirs, free_theirs, &job});
        table_add(report_row(&results, path_file_name(job.path), "Reading, against assimp"), "files a second",
                  as_rate(race_run(&readers), 1));
    }
    report_print(&results);
    return 0;
}
