#include "subject.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

subject subject_like(const subject *s, const model *m)
{
    return (subject){
        .model = m, .build_flags = s->build_flags, .width = s->width, .seed = s->seed, .cache = s->cache};
}

/* Returns whether the file is there already. */
static bool choose_path(subject *s)
{
    if (s->cache) {
        snprintf(s->path, sizeof s->path, "%s/%s-%x.rks", s->cache, s->model->name, s->build_flags);
        return access(s->path, R_OK) == 0;
    }
    snprintf(s->path, sizeof s->path, "%s/raykiln-bench-XXXXXX", P_tmpdir);
    int file = mkstemp(s->path);
    if (file < 0)
        die("%s: %s", s->path, strerror(errno));
    close(file);
    return false;
}

const char *subject_file(subject *s)
{
    if (s->ctx)
        return s->path;
    s->ctx = new_context(0, RK_ISA_BEST);
    if (!choose_path(s)) {
        rk_scene *built = model_build(s->model, s->ctx, s->build_flags);
        must(rk_scene_save(built, s->path));
        rk_scene_close(built);
    }
    return s->path;
}

const rk_accel *subject_root(subject *s)
{
    const char *path = subject_file(s);
    if (!s->scene)
        must(rk_scene_open(s->ctx, path, 0, &s->scene));
    return rk_scene_root(s->scene);
}

scene_bytes subject_bytes(subject *s, uint32_t form)
{
    scene_bytes bytes;
    subject_root(s);
    must(rk_scene_convert(s->scene, &(rk_compress_options){.form = form}, &bytes.owner));
    must(rk_scene_get_bytes(bytes.owner, &bytes.data, &bytes.size));
    return bytes;
}

const ray_set *subject_rays(subject *s, ray_kind kind)
{
    const rk_accel *root = subject_root(s);
    if (!s->rays[kind].rays)
        ray_sets_make(s->rays, s->model, s->ctx, root, s->width, s->seed);
    if (s->samples_rays && !s->samples[kind].rays)
        s->samples[kind] = ray_set_sample(&s->rays[kind]);
    return s->samples_rays ? &s->samples[kind] : &s->rays[kind];
}

void subject_set_width(subject *s, uint32_t width)
{
    ray_sets_free(s->rays);
    ray_sets_free(s->samples);
    s->width = width;
}

void subject_free(subject *s)
{
    ray_sets_free(s->rays);
    ray_sets_free(s->samples);
    rk_scene_close(s->scene);
    if (s->ctx && !s->cache)
        unlink(s->path);
    rk_context_destroy(s->ctx);
}
