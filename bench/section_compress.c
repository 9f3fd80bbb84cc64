/* The compressed forms beside what a user would try first: zstd on our plain file, and meshoptimizer with
 * zstd on the mesh. That one is free to reorder triangles and vertices, and has no tree and no instances. */
#include <meshoptimizer.h>
#include <zstd.h>

#include "sections.h"

enum { ZSTD_LEVEL = 19, VERTEX_SIZE = 3 * sizeof(float) };

/* Made by zstd. */
typedef struct {
    rk_buffer packed, plain;
} frame;

static frame make_frame(const void *data, size_t size)
{
    frame f = {{allocate(ZSTD_compressBound(size), 1), 0}, {allocate(size, 1), size}};
    f.packed.size = ZSTD_compress(f.packed.data, ZSTD_compressBound(size), data, size, ZSTD_LEVEL);
    if (ZSTD_isError(f.packed.size))
        die("zstd: %s", ZSTD_getErrorName(f.packed.size));
    return f;
}

static void inflate_frame(void *state)
{
    const frame *f = state;
    if (ZSTD_decompress(f->plain.data, f->plain.size, f->packed.data, f->packed.size) != f->plain.size)
        die("zstd did not give its input back");
}

static void free_frame(const frame *f)
{
    free(f->packed.data);
    free(f->plain.data);
}

static frame frame_of_plain_file(subject *s)
{
    scene_bytes plain = subject_bytes(s, RK_COMPRESS_NONE);
    frame f = make_frame(plain.data, plain.size);
    rk_scene_close(plain.owner);
    return f;
}

/* All of a model's geometries as one. */
typedef struct {
    size_t vertex_count, index_count;
    float *vertices;
    uint32_t *indices;
    frame coded_vertices, coded_indices;
} coded_mesh;

static coded_mesh merge_geometries(const model *m)
{
    coded_mesh all = {.index_count = 3 * model_triangle_count(m)};
    all.vertices = NEW(float, 3 * all.index_count);
    all.indices = NEW(uint32_t, all.index_count);
    for (const rk_mesh *mesh = m->meshes; mesh < m->meshes + m->mesh_count; mesh++)
        for (uint32_t g = 0; g < mesh->geometry_count; g++) {
            const rk_triangles *part = &mesh->geometries[g].triangles;
            for (uint32_t i = 0; i < part->index_count; i++)
                memcpy(all.vertices + 3 * all.vertex_count++,
                       (const float *)part->vertices + 3 * (size_t)((const uint32_t *)part->indices)[i],
                       VERTEX_SIZE);
        }
    size_t corners = all.index_count;
    all.vertex_count =
        meshopt_generateVertexRemap(all.indices, NULL, corners, all.vertices, corners, VERTEX_SIZE);
    meshopt_remapVertexBuffer(all.vertices, all.vertices, corners, VERTEX_SIZE, all.indices);
    return all;
}

static coded_mesh encode_mesh(const model *m)
{
    coded_mesh c = merge_geometries(m);
    meshopt_optimizeVertexCacheStrip(c.indices, c.indices, c.index_count, c.vertex_count);
    meshopt_optimizeVertexFetch(c.vertices, c.indices, c.index_count, c.vertices, c.vertex_count,
                                VERTEX_SIZE);
    size_t room = meshopt_encodeVertexBufferBound(c.vertex_count, VERTEX_SIZE) +
                  meshopt_encodeIndexBufferBound(c.index_count, c.vertex_count);
    unsigned char *bytes = allocate(room, 1);
    meshopt_encodeIndexVersion(1);
    c.coded_vertices =
        make_frame(bytes, meshopt_encodeVertexBuffer(bytes, room, c.vertices, c.vertex_count, VERTEX_SIZE));
    c.coded_indices = make_frame(bytes, meshopt_encodeIndexBuffer(bytes, room, c.indices, c.index_count));
    free(bytes);
    return c;
}

static void decode_mesh(void *state)
{
    coded_mesh *c = state;
    inflate_frame(&c->coded_vertices);
    inflate_frame(&c->coded_indices);
    rk_buffer vertices = c->coded_vertices.plain, indices = c->coded_indices.plain;
    if (meshopt_decodeVertexBuffer(c->vertices, c->vertex_count, VERTEX_SIZE, vertices.data, vertices.size) ||
        meshopt_decodeIndexBuffer(c->indices, c->index_count, sizeof *c->indices, indices.data, indices.size))
        die("meshoptimizer did not give its input back");
}

static void free_coded_mesh(const coded_mesh *c)
{
    free_frame(&c->coded_vertices);
    free_frame(&c->coded_indices);
    free(c->vertices);
    free(c->indices);
}

static comparison compare_sizes(session *s, uint32_t form, uint64_t theirs)
{
    scene_bytes ours = subject_bytes(s->subject, form);
    double triangles = (double)model_triangle_count(s->subject->model);
    rk_scene_close(ours.owner);
    return (comparison){(double)ours.size / triangles, (double)theirs / triangles,
                        (double)theirs / (double)ours.size};
}

void measure_compressed_sizes(session *s)
{
    frame file = frame_of_plain_file(s->subject);
    coded_mesh mesh = encode_mesh(s->subject->model);
    table *t =
        report_row(&s->benchmark->report, s->subject->model->name, "Compressed files (bytes a triangle)");
    table_add(t, "CPU form / zstd -19 of our file", compare_sizes(s, RK_COMPRESS_FOR_CPU, file.packed.size));
    table_add(t, "CPU form / the mesh alone, by meshoptimizer and zstd -19",
              compare_sizes(s, RK_COMPRESS_FOR_CPU,
                            mesh.coded_vertices.packed.size + mesh.coded_indices.packed.size));
    table_add(t, "GPU form / our plain file", compare_sizes(s, RK_COMPRESS_FOR_GPU, file.plain.size));
    free_coded_mesh(&mesh);
    free_frame(&file);
}

typedef struct {
    rk_context *ctx;
    scene_bytes file;
    rk_scene *scene;
} opening;

static void open_ours(void *state)
{
    opening *job = state;
    must(rk_scene_open_memory(job->ctx, job->file.data, job->file.size, 0, &job->scene));
}

static void close_ours(void *state)
{
    rk_scene_close(((opening *)state)->scene);
}

static comparison race_decoder(session *s, contender ours, contender theirs)
{
    race r = session_race(s, ours);
    race_enter(&r, theirs);
    return race_run(&r);
}

/* We take memory and verify. The other decoders write to memory that they already have, on one thread. */
void measure_unpacking(session *s)
{
    double millions = 1e-6 * (double)model_triangle_count(s->subject->model);
    opening cpu = {s->ctx, subject_bytes(s->subject, RK_COMPRESS_FOR_CPU), NULL};
    opening gpu = {s->ctx, subject_bytes(s->subject, RK_COMPRESS_FOR_GPU), NULL};
    contender cpu_form = {open_ours, close_ours, &cpu}, gpu_form = {open_ours, close_ours, &gpu};
    table *t = session_row(s, "Unpacking", "million triangles a second");
    table_add(t, "CPU form / medium build",
              as_rate(race_embree_build(s, cpu_form, QUALITY_DEFAULT), millions));
    table_add(t, "GPU form / medium build",
              as_rate(race_embree_build(s, gpu_form, QUALITY_DEFAULT), millions));
    if (rk_context_threads(s->ctx) == 1) {
        frame file = frame_of_plain_file(s->subject);
        coded_mesh mesh = encode_mesh(s->subject->model);
        table_add(t, "CPU form / zstd",
                  as_rate(race_decoder(s, cpu_form, (contender){inflate_frame, NULL, &file}), millions));
        table_add(t, "CPU form / meshoptimizer and zstd",
                  as_rate(race_decoder(s, cpu_form, (contender){decode_mesh, NULL, &mesh}), millions));
        free_coded_mesh(&mesh);
        free_frame(&file);
    }
    rk_scene_close(cpu.file.owner);
    rk_scene_close(gpu.file.owner);
}
