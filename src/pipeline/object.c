#include "pipeline/object.h"

#include <stdio.h>
#include <stdlib.h>

const char *rk_entry_symbol(const rk_export *shader, char symbol[RK_ENTRY_SYMBOL_SIZE])
{
    snprintf(symbol, RK_ENTRY_SYMBOL_SIZE, "rk_entry_%s", shader->name);
    return symbol;
}

rk_status rk_new_object(rk_context *ctx, rk_state_object **out)
{
    rk_arena arena = {.ctx = ctx};
    RK_TAKEN(*out = rk_arena_take(&arena, sizeof **out));
    (*out)->arena = arena;
    (*out)->interface_version = RK_SHADER_INTERFACE_VERSION;
    return RK_OK;
}

void rk_free_object(rk_state_object *object)
{
    if (!object)
        return;
    rk_arena arena = object->arena;
    rk_arena_release(&arena);
}

bool rk_is_export_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length && length <= RK_MAX_EXPORT_NAME && !name[length];
}

/* An export starts with its name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

rk_status rk_index_exports(rk_state_object *object)
{
    uint32_t count = object->export_count;
    RK_TAKEN(object->by_name = rk_arena_take(&object->arena, count * sizeof(rk_export *)));
    for (uint32_t i = 0; i < count; i++)
        object->by_name[i] = &object->exports[i];
    qsort((void *)object->by_name, count, sizeof(rk_export *), compare_names);
    for (uint32_t i = 1; i < count; i++)
        if (!strcmp(object->by_name[i - 1]->name, object->by_name[i]->name))
            return RK_FAIL(RK_LINK_ERROR, "two exports are named %s", object->by_name[i]->name);
    return RK_OK;
}

rk_export *rk_find_export(const rk_state_object *object, const char *name)
{
    rk_export **found = bsearch((const void *)&name, (const void *)object->by_name, object->export_count,
                                sizeof(rk_export *), compare_names);
    return found ? *found : NULL;
}

const rk_export *rk_find_shader(const rk_state_object *object, const char *name)
{
    static const char *const suffixes[RK_ROLES] = {"::closesthit", "::anyhit", "::intersection"};
    char stem[RK_MAX_EXPORT_NAME + 1] = "";
    size_t length = strcspn(name, ":");
    if (length > RK_MAX_EXPORT_NAME)
        return NULL;
    const rk_export *found = rk_find_export(object, memcpy(stem, name, length));
    if (!found || !rk_is_hit_group(found))
        return name[length] ? NULL : found;
    for (uint32_t role = 0; role < RK_ROLES; role++)
        if (!strcmp(name + length, suffixes[role]) && found->members[role] != RK_NONE)
            return &object->exports[found->members[role]];
    return NULL;
}

uint64_t rk_default_stack_size(const rk_state_object *object, rk_back_end back_end)
{
    uint64_t most[RK_EXPORT_PROCEDURAL_GROUP + 1] = {0}, depth = object->pipeline_config.max_depth;
    for (uint32_t i = 0; i < object->export_count; i++) {
        const rk_export *item = &object->exports[i];
        most[item->kind] = RK_MAX(most[item->kind], item->frame_sizes[back_end]);
    }
    uint64_t ending = RK_MAX(most[RK_EXPORT_CLOSEST_HIT], most[RK_EXPORT_MISS]);
    uint64_t searching = most[RK_EXPORT_INTERSECTION] + most[RK_EXPORT_ANY_HIT];
    uint64_t tracing = depth ? RK_MAX(ending, searching) + ending * (depth - 1) : 0;
    return most[RK_EXPORT_RAY_GENERATION] + tracing + 2 * most[RK_EXPORT_CALLABLE];
}

static rk_group group_of(const rk_state_object *object, uint32_t index, rk_back_end back_end,
                         const rk_shader_entry *entries)
{
    const rk_export *item = &object->exports[index];
    rk_group group = {.signature = item->signature,
                      .kind = item->kind,
                      .record_size = RK_IDENTIFIER_SIZE + item->locals_size};
    memcpy(group.identifier, item->identifier, sizeof group.identifier);
    for (uint32_t role = 0; role < RK_ROLES; role++) {
        uint32_t member = rk_is_hit_group(item)  ? item->members[role]
                          : role == RK_ROLE_MAIN ? index
                                                 : RK_NONE;
        if (member == RK_NONE)
            continue;
        const rk_export *shader = &object->exports[member];
        group.shaders[role] =
            (rk_callee){entries[member], shader->frame_sizes[back_end], shader->payload_size};
    }
    return group;
}

rk_status rk_make_groups(rk_state_object *object, rk_back_end back_end, const rk_shader_entry *entries)
{
    uint32_t mask = 1;
    while (mask / 4 < object->export_count)
        mask = 2 * mask + 1;
    rk_group *groups = rk_arena_take(&object->arena, (mask + UINT64_C(1)) * sizeof *groups);
    RK_TAKEN(groups);
    for (uint32_t i = 0; i < object->export_count; i++) {
        const rk_export *item = &object->exports[i];
        object->has_any_hit |= item->kind == RK_EXPORT_ANY_HIT;
        if (rk_has_identifier(item))
            groups[rk_slot_of_identifier(groups, mask, item->identifier)] =
                group_of(object, i, back_end, entries);
    }
    object->groups = groups;
    object->group_mask = mask;
    return RK_OK;
}
