/* The commands' jobs, done as an able programmer would do them with assimp, Embree and libpng. It checks no
 * input, frees nothing and does not wait for the disk. Threads share the build and the queries, but not the
 * text.
 *
 *     raykiln-bench-peer THREADS bake MESH                      saves nothing, since Embree cannot
 *     raykiln-bench-peer THREADS trace MESH RAYS OUT
 *     raykiln-bench-peer THREADS nearest MESH POINTS OUT        writes only the distances
 *     raykiln-bench-peer THREADS render MESH OUT.png SIDE EYE TARGET UP      the normals, 60 degrees wide
 */
#include <png.h>
#include <stdio.h>

#include "base/tasks.h"
#include "embree_points.h"
#include "import/source.h"
#include "numbers.h"
#include "read_mesh.h"
#include "tables.h"

enum { RAYS_IN_A_TASK = 1024, SQUARE = 4 };

typedef struct {
    rk_context *ctx;
    RTCDevice device;
    model mesh;
    RTCScene root;
    const float *numbers;
    size_t count;
    hit_record *hits;
    uint32_t side;
    vector eye, forward, right, down;
    uint8_t *pixels;
} job;

static const embree_style usual = {.quality = RTC_BUILD_QUALITY_MEDIUM};

static void read_rows(job *j, const char *path, size_t columns)
{
    source file;
    must(source_open(path, &file));
    const char *at = (const char *)file.bytes, *end = at + file.size;
    if (path_has_extension(path, ".npy")) {
        j->numbers = (const float *)(at + NPY_HEADER_SIZE);
        j->count = (file.size - NPY_HEADER_SIZE) / (columns * sizeof(float));
        return;
    }
    float *numbers = malloc((file.size / 2 + 1) * sizeof(float));
    size_t count = 0;
    for (; at < end; at++)
        at = float_from_text(at, end, &numbers[count++]);
    j->numbers = numbers;
    j->count = count / columns;
}

static rk_status trace_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    const job *j = argument;
    for (size_t i = task * RAYS_IN_A_TASK; i < RK_MIN((task + 1) * RAYS_IN_A_TASK, j->count); i++) {
        const float *n = j->numbers + 6 * i;
        struct RTCRayHit q = {.ray = {n[0], n[1], n[2], 0, n[3], n[4], n[5], 0, INFINITY, ~0u, 0, 0},
                              .hit = {.primID = RK_NONE, .geomID = RK_NONE, .instID = {RK_NONE}}};
        rtcIntersect1(j->root, &q, NULL);
        j->hits[i] = (hit_record){(int64_t)i,
                                  {q.ray.tfar, q.hit.u, q.hit.v},
                                  {(int32_t)q.hit.instID[0], (int32_t)q.hit.geomID, (int32_t)q.hit.primID}};
    }
    return RK_OK;
}

static void write_hits_as_text(const job *j, FILE *out)
{
    char text[1 << 16], *at = text;
    for (const hit_record *hit = j->hits; hit < j->hits + j->count; hit++) {
        at = integer_to_text(at, hit->ray);
        for (int i = 0; i < 6; i++) {
            *at++ = ',';
            at = i < 3 ? float_to_text(at, hit->tuv[i]) : integer_to_text(at, hit->ids[i - 3]);
        }
        *at++ = '\n';
        if (text + sizeof text - at < 8 * NUMBER_ROOM || hit + 1 == j->hits + j->count) {
            fwrite(text, 1, (size_t)(at - text), out);
            at = text;
        }
    }
}

static void trace(job *j, char **arguments)
{
    read_rows(j, arguments[0], 6);
    j->hits = malloc((j->count + 1) * sizeof *j->hits);
    must(rk_parallel_for(j->ctx, (rk_loop){.count = rk_divide_up(j->count, RAYS_IN_A_TASK)}, trace_task, j));
    FILE *out = open_for_writing(arguments[1]);
    if (path_has_extension(arguments[1], ".npy"))
        write_npy(out, HIT_RECORD_TYPE, j->hits, j->count, 1, sizeof *j->hits);
    else
        write_hits_as_text(j, out);
    fclose(out);
}

static void nearest(job *j, char **arguments)
{
    read_rows(j, arguments[0], 3);
    rk_geometry flat = model_flatten(&j->mesh);
    embree_points points = {.ctx = j->ctx,
                            .scene = embree_of_meshes(j->device, &(rk_mesh){NULL, &flat, 1}, 1, usual),
                            .corners = flat.triangles.vertices,
                            .points = j->numbers,
                            .distances = NEW(float, j->count),
                            .count = j->count};
    rtcCommitScene(points.scene);
    embree_points_run(&points);
    FILE *out = open_for_writing(arguments[1]);
    for (size_t i = 0; i < j->count; i++) {
        char text[NUMBER_ROOM + 1], *end = float_to_text(text, points.distances[i]);
        *end++ = '\n';
        fwrite(text, 1, (size_t)(end - text), out);
    }
    fclose(out);
}

/* An instance's normals are left in its own frame. */
static void draw_square(const job *j, size_t left, size_t top)
{
    _Alignas(64) int valid[16];
    struct RTCRayHit16 q;
    memset(valid, 0xFF, sizeof valid);
    for (size_t i = 0; i < 16; i++) {
        size_t x = left + i % SQUARE, y = top + i / SQUARE;
        vector d =
            j->forward + j->right * ((2.0 * x + 1) / j->side - 1) + j->down * ((2.0 * y + 1) / j->side - 1);
        q.ray.org_x[i] = (float)j->eye[0], q.ray.org_y[i] = (float)j->eye[1],
        q.ray.org_z[i] = (float)j->eye[2];
        q.ray.dir_x[i] = (float)d[0], q.ray.dir_y[i] = (float)d[1], q.ray.dir_z[i] = (float)d[2];
        q.ray.tnear[i] = q.ray.time[i] = 0;
        q.ray.tfar[i] = INFINITY;
        q.ray.mask[i] = q.hit.geomID[i] = ~0u;
    }
    struct RTCIntersectArguments coherent = {.flags = RTC_RAY_QUERY_FLAG_COHERENT,
                                             .feature_mask = RTC_FEATURE_FLAG_ALL};
    rtcIntersect16(valid, j->root, &q, &coherent);
    for (size_t i = 0; i < 16; i++) {
        if (q.hit.geomID[i] == RK_NONE)
            continue;
        vector colour = unit((vector){q.hit.Ng_x[i], q.hit.Ng_y[i], q.hit.Ng_z[i]}) * 127.5 + 127.5;
        for (size_t channel = 0; channel < 3; channel++)
            j->pixels[3 * ((top + i / SQUARE) * j->side + left + i % SQUARE) + channel] =
                (uint8_t)colour[channel];
    }
}

static rk_status draw_row(void *argument, size_t row, __attribute__((unused)) uint32_t worker)
{
    const job *j = argument;
    for (size_t left = 0; left < j->side; left += SQUARE)
        draw_square(j, left, row * SQUARE);
    return RK_OK;
}

static vector parse_vector(char *text)
{
    vector v = {0};
    for (int axis = 0; axis < 3; axis++)
        v[axis] = strtod(text + (axis > 0), &text);
    return v;
}

static void render(job *j, char **arguments)
{
    j->side = (uint32_t)strtoul(arguments[1], NULL, 10);
    j->eye = parse_vector(arguments[2]);
    j->forward = unit(parse_vector(arguments[3]) - j->eye);
    j->right = unit(cross(j->forward, parse_vector(arguments[4]))) * tan(M_PI / 6);
    j->down = cross(j->forward, j->right);
    j->pixels = NEW(uint8_t, 3 * (size_t)j->side * j->side);
    must(rk_parallel_for(j->ctx, (rk_loop){.count = j->side / SQUARE}, draw_row, j));
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = j->side,
                        .height = j->side,
                        .format = PNG_FORMAT_RGB,
                        .flags = PNG_IMAGE_FLAG_FAST};
    if (!png_image_write_to_file(&header, arguments[0], 0, j->pixels, 0, NULL))
        die("%s: %s", arguments[0], header.message);
}

/* It frees nothing and runs no destructors, so that the rival is not charged for them. */
int main(int argc, char **argv)
{
    static job j;
    if (argc < 4)
        die("only raykiln-bench runs this");
    j.ctx = new_context((uint32_t)strtoul(argv[1], NULL, 10), RK_ISA_BEST);
    j.device = embree_device(j.ctx);
    j.mesh = read_with_assimp(argv[3]);
    if (strcmp(argv[2], "nearest") == 0) {
        nearest(&j, argv + 4);
        _Exit(0);
    }
    j.root = embree_build(j.device, &j.mesh, usual, j.mesh.mesh_count > 8 ? j.ctx : NULL).root;
    if (strcmp(argv[2], "trace") == 0)
        trace(&j, argv + 4);
    if (strcmp(argv[2], "render") == 0)
        render(&j, argv + 4);
    _Exit(0);
}
