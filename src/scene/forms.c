/* Scene files whose structures are compressed. Such a file differs from the plain one only in its structures'
 * bytes and in the places, sizes and forms that its directory gives them. So the TLAS's offsets are those of
 * the plain file, and opening makes that file again in memory. */
#include "codec/codec.h"
#include "scene/scene.h"

#include <inttypes.h>

/* `to` starts as a copy of the directory of `from`. */
typedef struct {
    const rk_scene *from;
    rk_scene *to;
    rk_scene_entry *entries;
    rk_compress_options options;
} conversion;

static uint32_t entry_count(const rk_scene *scene)
{
    return scene->directory.header->mesh_count + 1;
}

static uint64_t room_for(const rk_scene_entry *entry, uint32_t form)
{
    uint64_t size = entry->serialized_size;
    return form == RK_FORM_PLAIN ? rk_align_up(size, RK_ALIGNMENT) : rk_compress_bound(size);
}

/* Gives each structure the most room that it may need. */
static rk_status start_conversion(conversion *c)
{
    const rk_directory *old = &c->from->directory;
    uint64_t size = old->header->directory_size;
    for (uint32_t i = 0; i < entry_count(c->from); i++)
        size += room_for(&old->entries[i], c->options.form);
    char *bytes = rk_allocate(c->to->ctx, size);
    if (!bytes)
        return RK_OUT_OF_MEMORY;
    c->to->data = c->to->memory = memcpy(bytes, old->header, old->header->directory_size);
    c->entries = (rk_scene_entry *)(bytes + ((const char *)old->entries - c->from->data));
    c->to->directory = (rk_directory){c->to->memory, c->entries, bytes + (old->names - c->from->data)};
    uint64_t at = old->header->directory_size;
    for (uint32_t i = 0; i < entry_count(c->from); i++) {
        c->entries[i].at = at;
        c->entries[i].stored_size = old->entries[i].serialized_size;
        c->entries[i].form = (uint8_t)c->options.form;
        at += room_for(&old->entries[i], c->options.form);
    }
    return RK_OK;
}

/* Closes the gaps between the structures. */
static void finish_conversion(const conversion *c)
{
    rk_scene_header *header = c->to->memory;
    uint64_t end = header->directory_size;
    for (rk_scene_entry *entry = c->entries; entry < c->entries + entry_count(c->from); entry++) {
        uint64_t at = rk_align_up(end, RK_ALIGNMENT);
        memset((char *)header + end, 0, at - end);
        if (at != entry->at)
            memmove((char *)header + at, (char *)header + entry->at, entry->stored_size);
        entry->at = at;
        end = at + entry->stored_size;
    }
    c->to->size = header->file_size = end;
    header->checksum = rk_directory_checksum(c->to->ctx, header);
}

static rk_status check_stream(const rk_scene_entry *entry, const rk_stream_header *header)
{
    if (rk_open_stream((rk_stream){header, entry->stored_size, entry->at}) != RK_OK ||
        rk_stream_form(header) != entry->form || header->size != entry->stored_size ||
        header->serialized_size != entry->serialized_size)
        return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": the compressed structure is not the directory's",
                       entry->at);
    return RK_OK;
}

rk_status rk_unpack_entry(rk_context *ctx, rk_loop allowed, const rk_scene_entry *entry, const void *stored,
                          void *destination)
{
    if (entry->form == RK_FORM_PLAIN) {
        memcpy(destination, stored, entry->stored_size);
        return RK_OK;
    }
    RK_TRY(check_stream(entry, stored));
    return rk_unpack_stream(ctx, allowed, destination, (rk_stream){stored, entry->stored_size, entry->at});
}

static rk_status convert_structure(const conversion *c, uint32_t index, rk_loop allowed)
{
    const rk_scene_entry *old = &c->from->directory.entries[index];
    const void *stored = c->from->data + old->at;
    rk_scene_entry *entry = &c->entries[index];
    rk_buffer room = {(char *)c->to->memory + entry->at, room_for(old, c->options.form)};
    if (c->options.form != RK_FORM_PLAIN)
        return rk_pack_stream(c->to->ctx, allowed, room, (rk_plain_data){stored, rk_payload(stored)},
                              c->options, &entry->stored_size);
    RK_TRY(rk_unpack_entry(c->to->ctx, allowed, old, stored, room.data));
    return index + 1 < entry_count(c->from) ? rk_check_padding(c->from, index) : RK_OK;
}

static uint64_t stored_size_of(const void *argument, uint32_t index)
{
    const conversion *c = argument;
    return c->from->directory.entries[index].stored_size;
}

static rk_status convert_entry(void *argument, uint32_t index, rk_loop allowed, uint32_t worker)
{
    (void)worker;
    const conversion *c = argument;
    const rk_directory *old = &c->from->directory;
    rk_status status = convert_structure(c, index, allowed);
    return index < old->header->mesh_count
               ? rk_blame_mesh(status, index, old->names + old->entries[index].name_at)
               : status;
}

static rk_status convert_scene(rk_scene *scene, const rk_scene *from, rk_compress_options options)
{
    conversion c = {.from = from, .to = scene, .options = options};
    RK_TRY(start_conversion(&c));
    const char *stage = options.form == RK_FORM_PLAIN ? "decompress" : "compress";
    rk_mesh_work work = {entry_count(from),          stage,         stored_size_of,
                         RK_PACKED_BYTES_PER_THREAD, convert_entry, &c};
    RK_TRY(rk_for_each_mesh(scene->ctx, &work));
    finish_conversion(&c);
    return RK_OK;
}

rk_status rk_convert_scene(rk_scene *scene, const rk_scene *from, rk_compress_options options)
{
    if (!rk_plain_scene(from)->blas_headers)
        return convert_scene(scene, rk_plain_scene(from), options);
    rk_scene plain = {.ctx = scene->ctx};
    rk_status status = convert_scene(&plain, from, (rk_compress_options){.form = RK_COMPRESS_NONE});
    if (status == RK_OK)
        status = convert_scene(scene, &plain, options);
    rk_release(scene->ctx, plain.memory);
    return status;
}

rk_status rk_check_stored_blas(const rk_scene *scene, uint32_t mesh)
{
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    RK_TRY(rk_blame_mesh(check_stream(entry, rk_bytes_at(scene->data, entry->at)), mesh,
                         scene->directory.names + entry->name_at));
    return rk_check_padding(scene, mesh);
}

rk_status rk_unpack_all_but_blases(rk_scene *scene, const rk_scene *from)
{
    uint32_t tlas = from->directory.header->mesh_count;
    conversion c = {.from = from, .to = scene};
    RK_TRY(start_conversion(&c));
    scene->size = ((rk_scene_header *)scene->memory)->file_size =
        c.entries[tlas].at + c.entries[tlas].stored_size;
    return convert_structure(&c, tlas, (rk_loop){.stage = "decompress"});
}
