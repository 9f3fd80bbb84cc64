/* Whole processes, from their start to a written file, against peer/main.c and zstd. They work in a folder in
 * memory, since only ours would wait for a disk. The rays are the primary and bounce rays, and the points lie
 * a little along the latter. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "import/source.h"
#include "sections.h"
#include "tables.h"
#include "view.h"

enum { MAX_WORDS = 24, POINTS = 1 << 16 };

#define PICTURE_SIDE "1024"
#define WORDS(...) ((const char *[MAX_WORDS]){__VA_ARGS__})

typedef struct {
    session *session;
    char folder[32], threads[16];
} workplace;

typedef struct {
    const workplace *place;
    const char *const *words;
} process;

typedef struct {
    char text[128];
} phrase;

__attribute__((format(printf, 1, 2))) static phrase phrase_of(const char *format, ...)
{
    phrase p;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p.text, sizeof p.text, format, arguments);
    va_end(arguments);
    return p;
}

static void run_process(void *state)
{
    const process *p = state;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, p->place->folder);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status,
        error = posix_spawnp(&child, p->words[0], &actions, NULL, (char *const *)p->words, (char *[]){NULL});
    if (error)
        die("%s: %s", p->words[0], strerror(error));
    if (waitpid(child, &status, 0) != child || status != 0)
        die("%s failed on %s", p->words[0], p->place->session->subject->model->name);
    posix_spawn_file_actions_destroy(&actions);
}

/* `ours` lacks the program and its thread count. `theirs` is whole, or NULL. */
static comparison race_processes(const workplace *w, const char *const *ours, const char *const *theirs)
{
    const char *our_words[MAX_WORDS + 3] = {OUR_PROGRAM, ours[0], "--threads", w->threads};
    memcpy(our_words + 4, ours + 1, (MAX_WORDS - 1) * sizeof *ours);
    race r = session_race(w->session, (contender){.run = run_process, .state = &(process){w, our_words}});
    process rival = {w, theirs};
    if (theirs && w->session->device)
        race_enter(&r, (contender){.run = run_process, .state = &rival});
    comparison seconds = race_run(&r);
    return (comparison){1e3 * seconds.ours, 1e3 * seconds.theirs, seconds.ratio};
}

static void write_text(const workplace *w, const char *name, const float *numbers, size_t rows,
                       size_t columns)
{
    FILE *out = open_for_writing(phrase_of("%s/%s", w->folder, name).text);
    for (size_t i = 0; i < rows * columns; i++)
        fprintf(out, "%.9g%c", numbers[i], (i + 1) % columns ? ',' : '\n');
    fclose(out);
}

static void write_inputs(const workplace *w)
{
    subject *s = w->session->subject;
    const ray_set *primary = subject_rays(s, RAYS_PRIMARY), *bounce = subject_rays(s, RAYS_BOUNCE);
    size_t count = primary->count + bounce->count;
    float *numbers = NEW(float, RK_MAX(6 * count, 3 * POINTS));
    for (size_t i = 0; i < count; i++) {
        const rk_ray *ray = i < primary->count ? &primary->rays[i] : &bounce->rays[i - primary->count];
        memcpy(numbers + 6 * i, ray->origin, sizeof ray->origin);
        memcpy(numbers + 6 * i + 3, ray->direction, sizeof ray->direction);
    }
    write_text(w, "ray.csv", numbers, 1, 6);
    write_text(w, "rays.csv", numbers, count, 6);
    FILE *out = open_for_writing(phrase_of("%s/rays.npy", w->folder).text);
    write_npy(out, "'<f4'", numbers, count, 6, sizeof *numbers);
    fclose(out);

    const ray_set *starts = bounce->count ? bounce : primary;
    for (size_t i = 0; i < POINTS; i++) {
        const rk_ray *ray = &starts->rays[i * starts->count / POINTS];
        double seen_from = length(widen(ray->origin) - widen(primary->rays->origin));
        narrow(widen(ray->origin) + widen(ray->direction) * (0.02 * seen_from), numbers + 3 * i);
    }
    write_text(w, "points.csv", numbers, POINTS, 3);
    free(numbers);
}

/* The readers may cut polygons differently and round transforms, so a few rays may differ. */
static uint64_t count_wrong(const workplace *w)
{
    source ours, theirs;
    must(source_open(phrase_of("%s/ours.npy", w->folder).text, &ours));
    must(source_open(phrase_of("%s/theirs.npy", w->folder).text, &theirs));
    if (ours.size != theirs.size)
        die("the programs wrote %zu and %zu bytes of hits", ours.size, theirs.size);
    const hit_record *a = (const hit_record *)(ours.bytes + NPY_HEADER_SIZE);
    const hit_record *b = (const hit_record *)(theirs.bytes + NPY_HEADER_SIZE);
    size_t count = (ours.size - NPY_HEADER_SIZE) / sizeof *a, unlike = 0;
    for (size_t i = 0; i < count; i++)
        unlike += a[i].tuv[0] > 1.01f * b[i].tuv[0] || b[i].tuv[0] > 1.01f * a[i].tuv[0];
    source_close(&ours);
    source_close(&theirs);
    return unlike > count / 100 ? unlike : 0;
}

static phrase vector_phrase(vector v)
{
    return phrase_of("%.9g,%.9g,%.9g", v[0], v[1], v[2]);
}

/* The peer always starts from the mesh. */
static comparison race_trace(const workplace *w, const char *scene, const char *mesh, const char *rays)
{
    const char *extension = strrchr(rays, '.');
    return race_processes(
        w, WORDS("trace", scene, "--rays", rays, "-o", phrase_of("ours%s", extension).text),
        WORDS(PEER_PROGRAM, w->threads, "trace", mesh, rays, phrase_of("theirs%s", extension).text));
}

static void measure_queries(const workplace *w, table *t, const char *mesh)
{
    const model *m = w->session->subject->model;
    table_add(t, "one ray", race_trace(w, mesh, mesh, "ray.csv"));
    table_add(t, "trace, CSV", race_trace(w, mesh, mesh, "rays.csv"));
    table_add(t, "trace, .npy", race_trace(w, mesh, mesh, "rays.npy"));

    const char **their_points = WORDS(PEER_PROGRAM, w->threads, "nearest", mesh, "points.csv", "theirs.csv");
    table_add(t, "nearest",
              model_placed_triangle_count(m) > MOST_FLAT_TRIANGLES
                  ? (comparison){0}
                  : race_processes(w, WORDS("nearest", mesh, "--points", "points.csv", "-o", "ours.csv"),
                                   their_points));

    view v = view_of(m);
    phrase eye = vector_phrase(v.eye), target = vector_phrase(v.target), up = vector_phrase(v.up);
    table_add(t, "render normals",
              race_processes(w,
                             WORDS("render", mesh, "-o", "ours.png", "--mode", "normals", "--size",
                                   PICTURE_SIDE, "--eye", eye.text, "--target", target.text, "--up", up.text),
                             WORDS(PEER_PROGRAM, w->threads, "render", mesh, "theirs.png", PICTURE_SIDE,
                                   eye.text, target.text, up.text)));
}

static void measure_from_mesh(const workplace *w, const char *mesh)
{
    session *s = w->session;
    table *t = session_row(s, "Commands on a mesh file, against assimp with Embree", "milliseconds");
    table_add(t, "bake",
              race_processes(w, WORDS("bake", mesh, "-o", "baked.rks"),
                             WORDS(PEER_PROGRAM, w->threads, "bake", mesh)));
    measure_queries(w, t, mesh);
    uint64_t wrong = s->device ? count_wrong(w) : 0;
    s->benchmark->wrong_hits += wrong;
    table_add_count(t, "wrong", wrong);
}

static void measure_from_baked(const workplace *w, const char *mesh)
{
    table *t = session_row(w->session, "Commands on a baked file, against the same and zstd", "milliseconds");
    table_add(t, "one ray", race_trace(w, "baked.rks", mesh, "ray.csv"));
    table_add(t, "trace, .npy", race_trace(w, "baked.rks", mesh, "rays.npy"));
    table_add(t, "render, 256x192",
              race_processes(w, WORDS("render", "baked.rks", "-o", "ours.png", "--size", "256x192"), NULL));
    table_add(t, "compress",
              race_processes(w, WORDS("compress", "baked.rks", "-o", "small.rks"),
                             WORDS("zstd", "-qf", phrase_of("-T%s", w->threads).text, "baked.rks")));
    table_add(t, "decompress",
              race_processes(w, WORDS("decompress", "small.rks", "-o", "ours.rks"),
                             WORDS("zstd", "-qfd", "baked.rks.zst", "-o", "theirs.rks")));
}

void measure_commands(session *s)
{
    char mesh[PATH_MAX];
    if (!realpath(s->subject->source, mesh))
        return; /* a generated mesh has no file */
    workplace w = {.session = s, .folder = "/dev/shm/raykiln-bench-XXXXXX"};
    snprintf(w.threads, sizeof w.threads, "%u", rk_context_threads(s->ctx));
    if (!mkdtemp(w.folder))
        die("%s: %s", w.folder, strerror(errno));
    write_inputs(&w);
    measure_from_mesh(&w, mesh);
    measure_from_baked(&w, mesh);
    run_process(&(process){&w, WORDS("rm", "-r", w.folder)});
}
