#include "scene/write.h"

#include "lifecycle/blocks.h"
#include "lifecycle/copy.h"

enum { SECTION_COUNT = 2, ENTRIES_AT = sizeof(rk_scene_header) + SECTION_COUNT * sizeof(rk_scene_section) };

static rk_scene_entry *entries_of(const rk_scene *scene)
{
    return (rk_scene_entry *)((char *)scene->memory + ENTRIES_AT);
}

/* Meshes with no name share the empty one, which comes first. */
static uint64_t name_size(const rk_built_mesh *mesh)
{
    return mesh->name && mesh->name[0] ? strlen(mesh->name) + 1 : 0;
}

static void write_directory(rk_scene *scene, const rk_built_mesh *meshes, rk_scene_header header,
                            const rk_scene_section sections[SECTION_COUNT])
{
    char *bytes = scene->memory, *names = bytes + sections[1].at;
    memset(bytes, 0, header.directory_size);
    memcpy(header.magic, RK_SCENE_MAGIC, sizeof header.magic);
    memcpy(bytes, &header, sizeof header);
    memcpy(bytes + sizeof header, sections, SECTION_COUNT * sizeof *sections);
    scene->directory = (rk_directory){scene->memory, entries_of(scene), names};

    uint64_t at = header.directory_size, name_at = 1;
    for (uint32_t i = 0; i < header.mesh_count; i++) {
        const rk_built_mesh *mesh = &meshes[i];
        rk_scene_entry *entry = entries_of(scene) + i;
        *entry = (rk_scene_entry){
            .at = at, .stored_size = rk_serialized_size(mesh->blas), .key = mesh->key, .baked = mesh->baked};
        memcpy(entry->centre, mesh->centre, sizeof entry->centre);
        if (name_size(mesh)) {
            entry->name_at = (uint32_t)name_at;
            memcpy(names + name_at, mesh->name, name_size(mesh));
            name_at += name_size(mesh);
        }
        at = rk_align_up(at + entry->stored_size, RK_ALIGNMENT);
    }
    entries_of(scene)[header.mesh_count].at = at;
}

static rk_status write_structure(const rk_scene *scene, rk_loop allowed, rk_scene_entry *entry,
                                 const rk_accel *accel)
{
    void *start = (char *)scene->memory + entry->at;
    RK_TRY(rk_serialize(scene->ctx, allowed, start, accel));
    rk_describe_structure(rk_payload(start), entry);
    return RK_OK;
}

typedef struct {
    const rk_scene *scene;
    const rk_built_mesh *meshes;
} blas_writer;

static uint64_t stored_size_of(const void *argument, uint32_t mesh)
{
    const blas_writer *writer = argument;
    return entries_of(writer->scene)[mesh].stored_size;
}

static rk_status write_blas(void *argument, uint32_t mesh, rk_loop allowed, uint32_t worker)
{
    (void)worker;
    const blas_writer *writer = argument;
    rk_scene_entry *entry = entries_of(writer->scene) + mesh;
    uint64_t end = entry->at + entry->stored_size;
    memset((char *)writer->scene->memory + end, 0, entry[1].at - end);
    return write_structure(writer->scene, allowed, entry, writer->meshes[mesh].blas);
}

static uint64_t directory_size(uint32_t mesh_count, uint64_t names_size)
{
    return rk_align_up(ENTRIES_AT + (mesh_count + UINT64_C(1)) * sizeof(rk_scene_entry) + names_size,
                       RK_ALIGNMENT);
}

rk_status rk_make_room_for_lone_blas(rk_scene *scene, const rk_built_mesh *mesh, uint64_t size,
                                     uint64_t tlas_room, void **room)
{
    uint64_t at = directory_size(1, 1 + name_size(mesh)) + rk_payload_at(0);
    scene->data = scene->memory = rk_allocate(scene->ctx, rk_align_up(at + size, RK_ALIGNMENT) + tlas_room);
    if (!scene->memory)
        return RK_OUT_OF_MEMORY;
    *room = (char *)scene->memory + at;
    return RK_OK;
}

rk_status rk_write_blases(rk_scene *scene, const rk_built_mesh *meshes, uint32_t count, uint64_t tlas_room)
{
    uint64_t names_size = 1, blases_size = 0, entries_size = (count + UINT64_C(1)) * sizeof(rk_scene_entry);
    for (uint32_t i = 0; i < count; i++) {
        names_size += name_size(&meshes[i]);
        blases_size += rk_align_up(rk_serialized_size(meshes[i].blas), RK_ALIGNMENT);
    }
    if (names_size > UINT32_MAX)
        return RK_FAIL(RK_LIMIT, "the meshes' names take more than 4 GiB");
    rk_scene_section sections[SECTION_COUNT] = {
        {RK_SECTION_ENTRIES, RK_SECTION_REQUIRED, ENTRIES_AT, entries_size},
        {RK_SECTION_NAMES, RK_SECTION_REQUIRED, ENTRIES_AT + entries_size, names_size}};
    rk_scene_header header = {.version = RK_FORMAT_VERSION,
                              .directory_size = directory_size(count, names_size),
                              .mesh_count = count,
                              .section_count = SECTION_COUNT};
    if (!scene->memory)
        scene->data = scene->memory =
            rk_allocate(scene->ctx, header.directory_size + blases_size + tlas_room);
    if (!scene->memory)
        return RK_OUT_OF_MEMORY;
    write_directory(scene, meshes, header, sections);
    blas_writer writer = {scene, meshes};
    rk_mesh_work work = {count, "write", stored_size_of, RK_BYTES_PER_THREAD, write_blas, &writer};
    return rk_for_each_mesh(scene->ctx, &work);
}

/* Makes offsets of the addresses that instances use, clears any others, and counts what is instanced. */
static rk_status link_instances(const rk_scene *scene, const rk_accel *tlas, const rk_index *addresses,
                                uint64_t *table)
{
    rk_scene_header *header = scene->memory;
    uint64_t tlas_at = rk_structure_offset(rk_tlas_entry(&scene->directory));
    memset(table, 0, tlas->table_count * sizeof *table);
    for (uint32_t i = 0; i < tlas->item_count; i++) {
        uint32_t slot = rk_instance_records(tlas)[i].entry;
        if (slot == RK_NONE)
            continue;
        const rk_accel *blas = rk_blas_of_entry(tlas, slot);
        uint32_t mesh = addresses
                            ? rk_index_find(addresses, rk_address_key(blas))
                            : rk_mesh_at(&scene->directory, (uint64_t)((const char *)blas - scene->data));
        if (mesh == RK_NONE)
            return RK_FAIL(RK_MISSING_BLAS, "instance %u: its BLAS is not among the parts", i);
        const rk_scene_entry *entry = entries_of(scene) + mesh;
        table[slot] = rk_structure_offset(entry) - tlas_at + RK_ENTRY_IS_OFFSET;
        *(entry->kind == RK_KIND_BOXES ? &header->instanced_boxes : &header->instanced_triangles) +=
            entry->item_count;
    }
    return RK_OK;
}

rk_status rk_write_tlas(rk_scene *scene, const rk_accel *tlas, const rk_index *addresses)
{
    rk_scene_header *header = scene->memory;
    rk_scene_entry *entry = entries_of(scene) + header->mesh_count;
    entry->stored_size = rk_serialized_size(tlas);
    RK_TRY(write_structure(scene, (rk_loop){.stage = "write"}, entry, tlas));
    char *table = (char *)scene->memory + entry->at + sizeof(rk_serialized_header);
    RK_TRY(link_instances(scene, tlas, addresses, (uint64_t *)table));
    scene->root = rk_bytes_at(scene->data, rk_structure_offset(entry));
    scene->size = header->file_size = entry->at + entry->stored_size;
    scene->verified = true;
    memcpy(header->origin, tlas->origin, sizeof header->origin);
    header->table_checksum = rk_table_checksum(scene->ctx, scene->root);
    header->checksum = rk_directory_checksum(scene->ctx, header);
    return RK_OK;
}
