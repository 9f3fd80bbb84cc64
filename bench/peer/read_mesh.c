#include "read_mesh.h"

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include "import/list.h"

static rk_mesh copy_mesh(const struct aiMesh *mesh)
{
    rk_geometry geometry = model_new_geometry(mesh->mNumVertices, mesh->mNumFaces, RK_GEOMETRY_OPAQUE);
    memcpy((void *)geometry.triangles.vertices, mesh->mVertices,
           mesh->mNumVertices * sizeof *mesh->mVertices);
    for (size_t i = 0; i < mesh->mNumFaces; i++)
        if (mesh->mFaces[i].mNumIndices == 3)
            memcpy((uint32_t *)geometry.triangles.indices + 3 * i, mesh->mFaces[i].mIndices,
                   sizeof(uint32_t[3]));
    return model_mesh_of(geometry);
}

static void place_node(const struct aiNode *node, struct aiMatrix4x4 to_world, list *placements)
{
    aiMultiplyMatrix4(&to_world, &node->mTransformation);
    float rows[4][4];
    memcpy(rows, &to_world, sizeof rows);
    rk_placement placement = {0};
    for (int i = 0; i < 12; i++)
        placement.transform[i / 4][i % 4] = rows[i / 4][i % 4];
    for (unsigned i = 0; i < node->mNumMeshes; i++) {
        placement.mesh = node->mMeshes[i];
        must(list_append(placements, &placement, sizeof placement));
    }
    for (unsigned i = 0; i < node->mNumChildren; i++)
        place_node(node->mChildren[i], to_world, placements);
}

model read_with_assimp(const char *path)
{
    const struct aiScene *scene = aiImportFile(path, aiProcess_Triangulate);
    if (!scene)
        die("%s: %s", path, aiGetErrorString());
    list placements = {0};
    place_node(scene->mRootNode, (struct aiMatrix4x4){.a1 = 1, .b2 = 1, .c3 = 1, .d4 = 1}, &placements);
    model m = {.mesh_count = scene->mNumMeshes,
               .placement_count = LIST_COUNT(placements, rk_placement),
               .meshes = NEW(rk_mesh, scene->mNumMeshes),
               .placements = placements.data};
    for (uint32_t i = 0; i < m.mesh_count; i++)
        m.meshes[i] = copy_mesh(scene->mMeshes[i]);
    return m;
}
