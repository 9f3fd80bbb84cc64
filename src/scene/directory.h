/* The bytes of a scene file, as docs/format.md specifies them.
 *
 *   header | section records | sections | zeros | serialized BLASes | serialized TLAS
 *   \------------- the directory ---------------/
 *
 * Each structure starts at the first multiple of 256 after what comes before it. */
#ifndef RK_SCENE_DIRECTORY_H
#define RK_SCENE_DIRECTORY_H

#include "base/context.h"
#include "format/serialized.h"
#include "raykiln/scene.h"

/* Like PNG's, it shows a transfer that changed line endings or dropped the eighth bit. */
#define RK_SCENE_MAGIC "\x89RKS\r\n\x1A\n"

typedef struct rk_scene_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t checksum; /* of the rest of the directory */
    uint64_t directory_size, file_size;
    uint32_t mesh_count, section_count;
    double origin[3];
    uint64_t instanced_triangles, instanced_boxes;
    uint64_t table_checksum; /* of the TLAS's pointer list, which its own checksum leaves out */
} rk_scene_header;

enum { RK_SECTION_ENTRIES = 1, RK_SECTION_NAMES = 2 };
enum { RK_SECTION_REQUIRED = 1 }; /* a reader that does not know the type must refuse the file */

typedef struct rk_scene_section {
    uint32_t type, flags;
    uint64_t at, size;
} rk_scene_section;

/* Names a mesh's data, its build flags and the builder's version. Zeros if they are not known. */
typedef struct rk_key {
    uint64_t words[2];
} rk_key;

/* One for each BLAS, then one for the TLAS. */
typedef struct rk_scene_entry {
    uint64_t at, stored_size;
    uint64_t serialized_size; /* once unpacked, if it is compressed */
    uint64_t checksum;        /* this, the bounds, the counts and the kind repeat the structure's */
    rk_key key;
    rk_box bounds;
    double centre[3];
    uint32_t name_at; /* among the names */
    uint32_t item_count, table_count;
    uint8_t kind;
    uint8_t form;  /* RK_FORM_ */
    uint8_t baked; /* 1 if rk_scene_create built it, and so would give these bytes again for this key */
    uint8_t reserved;
} rk_scene_entry;

typedef struct rk_directory {
    const rk_scene_header *header;
    const rk_scene_entry *entries;
    const char *names;
} rk_directory;

/* Copies out and checks the header, which may lie at any address. */
rk_status rk_read_scene_header(const void *data, uint64_t size, rk_scene_header *out);

/* After this every entry lies within the header's file size, and has a name. */
rk_status rk_read_directory(const rk_context *ctx, const void *data, uint64_t size, rk_directory *out);

uint64_t rk_directory_checksum(const rk_context *ctx, const rk_scene_header *header);
uint64_t rk_table_checksum(const rk_context *ctx, const rk_accel *tlas);

/* Fills in the fields that repeat those of a structure in serialized data. */
void rk_describe_structure(const rk_accel *payload, rk_scene_entry *entry);

RK_INLINE const rk_scene_entry *rk_tlas_entry(const rk_directory *directory)
{
    return directory->entries + directory->header->mesh_count;
}

/* Where an entry's structure starts in the file. */
RK_INLINE uint64_t rk_structure_offset(const rk_scene_entry *entry)
{
    return entry->at + rk_payload_at(entry->kind == RK_KIND_INSTANCES ? entry->table_count : 0);
}

/* That of the first structure that is compressed, or RK_FORM_PLAIN. */
uint32_t rk_directory_form(const rk_directory *directory);

/* The mesh whose BLAS starts at this offset in the file, or RK_NONE. */
uint32_t rk_mesh_at(const rk_directory *directory, uint64_t offset);

#endif
