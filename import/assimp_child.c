/* Each node that has meshes becomes an instance, and those meshes its geometries. Assimp is opened at run
 * time, so that no other run pays for loading it. */
#include "import/assimp_child.h"

#include "import/affine.h"

#include <assimp/cimport.h>
#include <assimp/material.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const struct aiNode *node;
    uint32_t number;
} first_use;

typedef struct {
    FILE *stream;
    const struct aiScene *scene;
    first_use *uses; /* for each of assimp's meshes, a node whose list starts with it */
    uint32_t mesh_count;
} converter;

static void write_record(FILE *stream, assimp_record record, const char *text)
{
    memcpy(record.text, text, strnlen(text, sizeof record.text - 1));
    fwrite(&record, sizeof record, 1, stream);
}

static bool makes_see_through(const struct aiMaterialProperty *property)
{
    const char *key = property->mKey.data;
    float value = 0;
    if (property->mType == aiPTI_Float && property->mDataLength >= sizeof value)
        memcpy(&value, property->mData, sizeof value);
    if (strcmp(key, "$mat.opacity") == 0)
        return value < 1;
    if (strcmp(key, "$mat.gltf.alphaMode") == 0)
        return strcmp(property->mData + sizeof(uint32_t), "OPAQUE") != 0; /* a string follows its length */
    return strcmp(key, "$mat.transmission.factor") == 0
               ? value > 0
               : strcmp(key, "$tex.file") == 0 && property->mSemantic == aiTextureType_OPACITY;
}

static void write_geometry(const converter *job, const struct aiMesh *mesh)
{
    assimp_geometry counts = {.flags = RK_GEOMETRY_OPAQUE, .vertex_count = mesh->mNumVertices};
    const struct aiMaterial *material = job->scene->mMaterials[mesh->mMaterialIndex];
    for (unsigned i = 0; i < material->mNumProperties; i++)
        counts.flags = makes_see_through(material->mProperties[i]) ? 0 : counts.flags;
    for (unsigned i = 0; i < mesh->mNumFaces; i++)
        counts.triangle_count += mesh->mFaces[i].mNumIndices == 3;
    counts.non_surfaces = mesh->mNumFaces - counts.triangle_count;
    fwrite(&counts, sizeof counts, 1, job->stream);
    _Static_assert(sizeof *mesh->mVertices == sizeof(float[3]), "assimp is built for float32");
    fwrite(mesh->mVertices, sizeof *mesh->mVertices, mesh->mNumVertices, job->stream);
    for (unsigned i = 0; i < mesh->mNumFaces; i++)
        if (mesh->mFaces[i].mNumIndices == 3)
            fwrite(mesh->mFaces[i].mIndices, sizeof(uint32_t), 3, job->stream);
}

/* Nodes with the same list of meshes share one of ours. */
static uint32_t find_mesh(converter *job, const struct aiNode *node)
{
    first_use *use = &job->uses[node->mMeshes[0]];
    if (use->node && use->node->mNumMeshes == node->mNumMeshes &&
        memcmp(use->node->mMeshes, node->mMeshes, node->mNumMeshes * sizeof *node->mMeshes) == 0)
        return use->number;
    write_record(job->stream, (assimp_record){.kind = RECORD_MESH, .geometry_count = node->mNumMeshes},
                 node->mName.data);
    for (unsigned i = 0; i < node->mNumMeshes; i++)
        write_geometry(job, job->scene->mMeshes[node->mMeshes[i]]);
    *use = (first_use){node, job->mesh_count++};
    return use->number;
}

static void write_node(converter *job, const struct aiNode *node, const affine *parent)
{
    const struct aiMatrix4x4 *m = &node->mTransformation;
    affine local = {
        {{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}};
    affine world = affine_product(parent, &local);
    if (node->mNumMeshes) {
        assimp_record record = {.kind = RECORD_PLACEMENT, .placement.mesh = find_mesh(job, node)};
        memcpy(record.placement.transform, world.m, sizeof world.m);
        write_record(job->stream, record, "");
    }
    for (unsigned i = 0; i < node->mNumChildren; i++)
        write_node(job, node->mChildren[i], &world);
}

static rk_status convert(const char *path, converter *job)
{
    void *library = dlopen(ASSIMP_LIBRARY, RTLD_LAZY);
    __typeof__(aiImportFile) *import = library ? dlsym(library, "aiImportFile") : NULL;
    __typeof__(aiGetErrorString) *explain = library ? dlsym(library, "aiGetErrorString") : NULL;
    if (!import || !explain)
        return RK_FAIL(RK_UNSUPPORTED, "reading it needs assimp: %s", dlerror());
    job->scene = import(path, aiProcess_Triangulate | aiProcess_ValidateDataStructure);
    if (!job->scene)
        return RK_FAIL(RK_BAD_FORMAT, "assimp cannot read it: %s", explain());
    /* For a file of bones or cameras alone, assimp makes up a mesh that shows them. */
    if (!job->scene->mNumMeshes || (job->scene->mFlags & AI_SCENE_FLAGS_INCOMPLETE))
        return RK_OK;
    job->uses = calloc(job->scene->mNumMeshes, sizeof *job->uses);
    if (!job->uses)
        return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory");
    write_node(job, job->scene->mRootNode, &AFFINE_IDENTITY);
    free(job->uses);
    return RK_OK;
}

void convert_with_assimp(const char *path, FILE *stream)
{
    rk_status status = convert(path, &(converter){.stream = stream});
    write_record(stream,
                 (assimp_record){.kind = status == RK_OK ? RECORD_END : RECORD_FAILURE, .status = status},
                 rk_last_error());
}
