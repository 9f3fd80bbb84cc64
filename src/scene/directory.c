#include "scene/directory.h"

#include "lifecycle/kernels.h"
#include "raykiln/compress.h"

#include <inttypes.h>

_Static_assert(sizeof(rk_scene_header) == RK_SCENE_HEADER_SIZE, "");
_Static_assert(sizeof(rk_scene_section) == 24 && sizeof(rk_scene_entry) == 112, "");

static rk_status corrupt(uint64_t offset, const char *what)
{
    return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": %s", offset, what);
}

rk_status rk_read_scene_header(const void *data, uint64_t size, rk_scene_header *out)
{
    if (size && memcmp(data, RK_SCENE_MAGIC, RK_MIN(size, sizeof out->magic)) != 0)
        return RK_FAIL(RK_UNRECOGNIZED, "not a raykiln scene file");
    if (size < sizeof *out)
        return RK_FAIL(RK_TRUNCATED, "at byte %" PRIu64 ": the data ends inside the scene's header", size);
    memcpy(out, data, sizeof *out);
    if (out->version != RK_FORMAT_VERSION)
        return RK_FAIL(RK_VERSION_MISMATCH, "the scene is of format version %u, and this library reads %d",
                       out->version, RK_FORMAT_VERSION);
    if (out->reserved || out->directory_size % RK_ALIGNMENT || out->directory_size > out->file_size ||
        !rk_fits(out->directory_size, sizeof *out, out->section_count, sizeof(rk_scene_section)))
        return corrupt(0, "the scene's header is not valid");
    return RK_OK;
}

uint64_t rk_directory_checksum(const rk_context *ctx, const rk_scene_header *header)
{
    uint64_t start = offsetof(rk_scene_header, directory_size);
    return rk_hash(ctx, rk_bytes_at(header, start), header->directory_size - start, 0);
}

uint64_t rk_table_checksum(const rk_context *ctx, const rk_accel *tlas)
{
    return rk_hash(ctx, rk_blas_table(tlas), sizeof(uint64_t) * tlas->table_count, 0);
}

void rk_describe_structure(const rk_accel *payload, rk_scene_entry *entry)
{
    entry->serialized_size = rk_serialized_size(payload);
    entry->checksum = payload->checksum;
    entry->bounds = payload->bounds;
    entry->item_count = payload->item_count;
    entry->table_count = payload->table_count;
    entry->kind = payload->kind;
}

static rk_status find_sections(rk_directory *directory, uint64_t *names_size)
{
    const rk_scene_header *header = directory->header;
    const rk_scene_section *sections = (const rk_scene_section *)(header + 1);
    for (uint64_t i = 0; i < header->section_count; i++) {
        const rk_scene_section *section = &sections[i];
        if (section->at % 8 || !rk_fits(header->directory_size, section->at, section->size, 1))
            return corrupt(sizeof *header + i * sizeof *section, "a section lies outside the directory");
        const char *start = rk_bytes_at(header, section->at);
        if (section->type == RK_SECTION_ENTRIES) {
            bool fits = section->size == (header->mesh_count + UINT64_C(1)) * sizeof(rk_scene_entry);
            directory->entries = fits ? (const rk_scene_entry *)start : NULL;
        } else if (section->type == RK_SECTION_NAMES) {
            directory->names = section->size && !start[section->size - 1] ? start : NULL;
            *names_size = section->size;
        } else if (section->flags & RK_SECTION_REQUIRED) {
            return RK_FAIL(RK_VERSION_MISMATCH, "the scene needs section type %u, which this version lacks",
                           section->type);
        }
    }
    if (!directory->entries || !directory->names)
        return corrupt(sizeof *header, "the directory's entries or names are missing or malformed");
    return RK_OK;
}

static bool entry_is_valid(const rk_scene_entry *entry, bool is_tlas, uint64_t names_size)
{
    return entry->kind <= RK_KIND_BOXES && (entry->kind == RK_KIND_INSTANCES) == is_tlas &&
           entry->form <= RK_FORM_GPU_COMPRESSED && entry->name_at < names_size &&
           entry->serialized_size >= rk_structure_offset(entry) - entry->at + RK_ROOT_AT &&
           entry->stored_size % RK_COMPRESSED_ALIGNMENT == 0 &&
           (entry->form == RK_FORM_PLAIN ? entry->stored_size == entry->serialized_size
                                         : entry->serialized_size / RK_MAX_EXPANSION <= entry->stored_size);
}

static rk_status check_entries(const rk_directory *directory, uint64_t names_size)
{
    const rk_scene_header *header = directory->header;
    uint64_t end = header->directory_size;
    for (const rk_scene_entry *entry = directory->entries; entry <= rk_tlas_entry(directory); entry++) {
        bool in_place = entry->at >= end && entry->at == rk_align_up(end, RK_ALIGNMENT) &&
                        rk_fits(header->file_size, entry->at, entry->stored_size, 1);
        if (!in_place || !entry_is_valid(entry, entry == rk_tlas_entry(directory), names_size))
            return corrupt((uint64_t)((const char *)entry - (const char *)header),
                           "an entry of the directory is not valid");
        end = entry->at + entry->stored_size;
    }
    if (end != header->file_size)
        return corrupt(offsetof(rk_scene_header, file_size), "the file's size is not where its TLAS ends");
    return RK_OK;
}

rk_status rk_read_directory(const rk_context *ctx, const void *data, uint64_t size, rk_directory *out)
{
    rk_scene_header header;
    RK_TRY(rk_read_scene_header(data, size, &header));
    if (size < header.directory_size)
        return RK_FAIL(RK_TRUNCATED,
                       "at byte %" PRIu64 ": the data ends inside a directory of %" PRIu64 " bytes", size,
                       header.directory_size);
    if (rk_directory_checksum(ctx, data) != header.checksum)
        return corrupt(0, "the directory does not match its checksum");
    *out = (rk_directory){.header = data};
    uint64_t names_size = 0;
    RK_TRY(find_sections(out, &names_size));
    return check_entries(out, names_size);
}

uint32_t rk_directory_form(const rk_directory *directory)
{
    const rk_scene_entry *entry = directory->entries;
    while (entry->form == RK_FORM_PLAIN && entry < rk_tlas_entry(directory))
        entry++;
    return entry->form;
}

uint32_t rk_mesh_at(const rk_directory *directory, uint64_t offset)
{
    uint32_t first = 0, count = directory->header->mesh_count;
    for (uint32_t left = count; left > 1; left -= left / 2)
        first += directory->entries[first + left / 2].at <= offset ? left / 2 : 0;
    return count && rk_structure_offset(&directory->entries[first]) == offset ? first : RK_NONE;
}
