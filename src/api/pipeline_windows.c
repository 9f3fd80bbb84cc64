/* Pipelines hold ELF code and switch stacks, so on Windows no state object can be made. */
#include "raykiln/pipeline.h"

#include "base/status.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* NOLINTBEGIN(misc-unused-parameters) */

static rk_status refuse(rk_state_object **out)
{
    if (out)
        *out = NULL;
    return RK_FAIL(RK_UNSUPPORTED, "pipelines are not supported on Windows");
}

rk_status rk_state_object_create(rk_context *ctx, const rk_state_object_desc *desc, rk_state_object **out)
{
    return refuse(out);
}

rk_status rk_state_object_add(rk_context *ctx, const rk_state_object *base,
                              const rk_state_object_desc *addition, rk_state_object **out)
{
    return refuse(out);
}

rk_status rk_state_object_deserialize(rk_context *ctx, const void *data, uint32_t size,
                                      const char *root_signature, uint32_t flags, rk_state_object **out)
{
    return refuse(out);
}

rk_status rk_state_object_inspect(rk_context *ctx, const void *data, uint32_t size, rk_pipeline_info *info,
                                  rk_export_info *exports, uint32_t capacity)
{
    return refuse(NULL);
}

rk_status rk_state_object_set_stack_size(rk_state_object *object, uint64_t size)
{
    return refuse(NULL);
}

rk_status rk_state_object_serialize(const rk_state_object *pipeline, void *data, uint64_t capacity,
                                    uint32_t *size)
{
    return refuse(NULL);
}

rk_status rk_dispatch_rays(rk_context *ctx, const rk_state_object *pipeline, const rk_dispatch_desc *desc)
{
    return refuse(NULL);
}

/* The rest give what they give for NULL everywhere. */

void rk_state_object_destroy(rk_state_object *object)
{
}

const void *rk_state_object_identifier(const rk_state_object *object, const char *name)
{
    return NULL;
}

uint32_t rk_state_object_frame_size(const rk_state_object *object, const char *name)
{
    return RK_NONE;
}

uint32_t rk_state_object_stack_size(const rk_state_object *object)
{
    return 0;
}

const char *rk_export_kind_name(rk_export_kind kind)
{
    return "unknown";
}
/* NOLINTEND(misc-unused-parameters) */
