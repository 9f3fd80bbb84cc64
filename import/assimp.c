/* FBX, Collada and others, through assimp. It crashes on some damaged files, so it runs in a child process,
 * which hands its meshes back through a temporary file. */
#include "import/model.h"

#ifndef ASSIMP_LIBRARY

rk_status read_with_assimp(model *out, const uint8_t *bytes, size_t size)
{
    (void)out;
    (void)bytes;
    (void)size;
    return RK_FAIL(RK_UNSUPPORTED, "reading it needs assimp, which was not found when raykiln was built");
}

#else

#include "import/assimp_child.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static rk_status run_child(const char *path, FILE *stream)
{
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* what assimp prints must not mix with results */
        convert_with_assimp(path, stream);
        _exit(fflush(stream) != 0);
    }
    int ending;
    if (child < 0 || waitpid(child, &ending, 0) != child)
        return RK_FAIL(RK_IO_ERROR, "cannot run assimp: %s", strerror(errno));
    if (WIFSIGNALED(ending))
        return RK_FAIL(RK_BAD_FORMAT, "assimp crashed on it (%s), so it may be damaged",
                       strsignal(WTERMSIG(ending)));
    rewind(stream);
    return RK_OK;
}

static rk_status receive(FILE *stream, void *data, size_t size)
{
    if (fread(data, 1, size, stream) != size)
        return RK_FAIL(RK_IO_ERROR,
                       "assimp's results are cut short; the disk for temporary files may be full");
    return RK_OK;
}

static rk_status receive_geometry(model *out, FILE *stream, rk_geometry *geometry)
{
    assimp_geometry counts;
    RK_TRY(receive(stream, &counts, sizeof counts));
    RK_TRY(check_mesh_size(counts.vertex_count, counts.triangle_count));
    out->input_size +=
        (uint64_t)counts.vertex_count + counts.triangle_count; /* assimp has held them already */
    void *vertices = model_allocate(out, counts.vertex_count, sizeof(float[3]));
    void *indices = model_allocate(out, counts.triangle_count, sizeof(uint32_t[3]));
    if (!vertices || !indices)
        return RK_OUT_OF_MEMORY;
    out->non_surfaces += counts.non_surfaces;
    *geometry = (rk_geometry){.flags = counts.flags,
                              .triangles = {.index_format = RK_INDEX_UINT32,
                                            .vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                            .index_count = 3 * counts.triangle_count,
                                            .vertex_count = counts.vertex_count,
                                            .indices = indices,
                                            .vertices = vertices,
                                            .vertex_stride = sizeof(float[3])}};
    RK_TRY(receive(stream, vertices, counts.vertex_count * sizeof(float[3])));
    return receive(stream, indices, counts.triangle_count * sizeof(uint32_t[3]));
}

static rk_status receive_mesh(model *out, FILE *stream, const assimp_record *mesh)
{
    rk_geometry *geometries = model_allocate(out, mesh->geometry_count, sizeof *geometries);
    if (!geometries)
        return RK_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < mesh->geometry_count; i++)
        RK_TRY(receive_geometry(out, stream, &geometries[i]));
    return model_add_mesh(out, mesh->text, geometries, mesh->geometry_count);
}

static rk_status receive_records(model *out, FILE *stream)
{
    for (;;) {
        assimp_record record;
        RK_TRY(receive(stream, &record, sizeof record));
        if (record.kind == RECORD_MESH)
            RK_TRY(receive_mesh(out, stream, &record));
        else if (record.kind == RECORD_PLACEMENT)
            RK_TRY(model_add_placement(out, &record.placement));
        else
            return record.kind == RECORD_END ? RK_OK : RK_FAIL(record.status, "%s", record.text);
    }
}

rk_status read_with_assimp(model *out, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    FILE *stream = tmpfile();
    if (!stream)
        return RK_FAIL(RK_IO_ERROR, "cannot make a temporary file for assimp: %s", strerror(errno));
    rk_status status = run_child(out->path, stream);
    if (status == RK_OK)
        status = receive_records(out, stream);
    fclose(stream);
    return status;
}

#endif
