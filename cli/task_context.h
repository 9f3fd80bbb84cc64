/* The context for queries made inside the session's own tasks: one of a single thread, or the GPU's. */
#ifndef CLI_TASK_CONTEXT_H
#define CLI_TASK_CONTEXT_H

#include "cli/command.h"

static inline rk_status task_context_create(const session *self, rk_context **out)
{
    *out = self->ctx;
    return self->on_gpu ? RK_OK : rk_context_create(&(rk_context_desc){.threads = 1}, out);
}

static inline void task_context_destroy(const session *self, rk_context *ctx)
{
    if (ctx != self->ctx)
        rk_context_destroy(ctx);
}

#endif
