/* The copy modes on the model's largest mesh, against memcpy of as many bytes as its compacted structure. */
#include "sections.h"
#include "structure.h"

/* Small structures are copied several times in a run, so that the clock can time it. */
enum { BYTES_IN_A_RUN = 16 << 20 };

typedef struct {
    rk_context *ctx;
    rk_buffer to, from;
    uint32_t mode;
    uint64_t compacted_size, times;
} copy;

static void copy_ours(void *state)
{
    const copy *c = state;
    for (uint64_t i = 0; i < c->times; i++)
        must(rk_copy(c->ctx, c->to, c->from.data, c->from.size, c->mode));
}

static void copy_bytes(void *state)
{
    const copy *c = state;
    for (uint64_t i = 0; i < c->times; i++)
        memcpy(c->to.data, c->from.data, c->compacted_size);
}

static uint64_t size_for(session *s, uint32_t kind, const rk_accel *source)
{
    rk_serialization_info record;
    must(rk_emit_postbuild_info(s->ctx, kind, &source, 1, (rk_buffer){&record, sizeof record}));
    return record.size;
}

/* Returns the copy. */
static rk_buffer measure_mode(session *s, table *t, const char *column, copy c, uint64_t size)
{
    c.ctx = s->ctx;
    c.to = (rk_buffer){allocate(size, 1), size};
    c.times = rk_divide_up(BYTES_IN_A_RUN, c.compacted_size);
    race r = session_race(s, (contender){.run = copy_ours, .state = &c});
    race_enter(&r, (contender){.run = copy_bytes, .state = &c});
    table_add(t, column, as_rate(race_run(&r), 1e-9 * (double)(c.compacted_size * c.times)));
    copy_ours(&c); /* memcpy ran last */
    return c.to;
}

void measure_copies(session *s)
{
    const rk_mesh *mesh = model_largest_mesh(s->subject->model);
    rk_build_desc desc = structure_prepare_blas(s->ctx, mesh, RK_BUILD_ALLOW_COMPACTION);
    must(rk_build(s->ctx, &desc));
    uint64_t size = size_for(s, RK_POSTBUILD_COMPACTED_SIZE, desc.result.data);

    table *t = session_row(s, "Copies of the largest mesh against memcpy", "GB a second");
    copy c = {.from = desc.result, .mode = RK_COPY_COMPACT, .compacted_size = size};
    rk_buffer compacted = measure_mode(s, t, "compact", c, size);
    c.from = compacted;
    c.mode = RK_COPY_CLONE;
    free(measure_mode(s, t, "clone", c, size).data);
    c.mode = RK_COPY_SERIALIZE;
    c.from = measure_mode(s, t, "serialize", c, size_for(s, RK_POSTBUILD_SERIALIZATION, compacted.data));
    c.mode = RK_COPY_DESERIALIZE;
    free(measure_mode(s, t, "deserialize and verify", c, size).data);

    free(c.from.data);
    free(compacted.data);
    structure_free(&desc);
}
