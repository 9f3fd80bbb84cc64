/* Random worlds go through the same builds, updates and copies here and in a Vulkan driver, and rays with the
 * same flags, masks and shaders must hit the same things in both.
 *
 * lavapipe loses other primitives, or crashes, when a structure has an inactive, hidden or empty entry. So
 * where we get one, the driver gets a stand-in that has the same index and cannot be hit. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "contract/steps.h"
#include "peer.h"
#include "support/oracle.h"

enum { SEEDS = 12, QUERIES = 6, RAYS = 512, SKIPPED = 77 };
enum { UNSEEN_MASK = 0x40 }; /* no ray has this bit */

typedef struct {
    peer *driver;
    rk_context *ctx;
    random_source random;
    test_world world;
    uint32_t flags;
    peer_accel *blases[MAX_TEST_MESHES], *tlas;
    uint32_t rays, triangle_hits, sphere_hits, grazes;
} twins;

typedef struct {
    rk_build_inputs inputs;
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *vertices;
    uint16_t *indices;
} source;

/* The same triangles, said another way: geometry 1 is indexed, and geometry 2 is mirrored twice. */
static void describe(const twins *t, const test_mesh *mesh, source *out)
{
    static _Alignas(16) const float mirror[12] = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0};
    out->inputs = mesh_inputs(mesh, t->flags, out->geometries, &out->vertices);
    out->indices = junk_memory(3 * mesh->count * sizeof *out->indices);
    if (!mesh->is_boxes && mesh->geometry_count > 1) {
        rk_triangles *indexed = &out->geometries[1].triangles;
        for (uint32_t i = 0; i < indexed->vertex_count; i++)
            out->indices[i] = (uint16_t)i;
        indexed->index_format = RK_INDEX_UINT16;
        indexed->index_count = indexed->vertex_count;
        indexed->indices = out->indices;
    }
    if (!mesh->is_boxes && mesh->geometry_count > 2) {
        rk_triangles *mirrored = &out->geometries[2].triangles;
        for (uint32_t i = 0; i < mirrored->vertex_count; i++)
            ((float *)mirrored->vertices)[3 * i + 1] *= -1;
        mirrored->transform = mirror;
    }
}

static void build_or_update(twins *t, const rk_build_inputs *ours, const rk_build_inputs *theirs,
                            rk_accel **structure, peer_accel **twin)
{
    if (*twin) {
        CHECK_OK(update_structure(t->ctx, *ours, *structure, *structure));
        peer_update(t->driver, *twin, theirs);
    } else {
        *structure = build_structure(t->ctx, ours);
        *twin = peer_build(t->driver, theirs);
    }
}

/* An inactive primitive becomes a point. */
static test_mesh with_stand_ins(test_mesh mesh)
{
    size_t size = mesh.count * sizeof *mesh.primitives;
    mesh.primitives = memcpy(junk_memory(size), mesh.primitives, size);
    for (test_primitive *p = mesh.primitives; p < mesh.primitives + mesh.count; p++)
        if (isnan(p->corner[0][0] + p->corner[1][0] + p->corner[2][0]))
            *p = (test_primitive){0};
    return mesh;
}

static void free_source(source *s)
{
    free(s->vertices);
    free(s->indices);
}

static void refresh_meshes(twins *t)
{
    for (uint32_t m = 0; m < t->world.mesh_count; m++) {
        test_mesh *mesh = &t->world.meshes[m], all_active = with_stand_ins(*mesh);
        source ours, theirs;
        describe(t, mesh, &ours);
        describe(t, &all_active, &theirs);
        build_or_update(t, &ours.inputs, &theirs.inputs, &mesh->blas, &t->blases[m]);
        free_source(&ours);
        free_source(&theirs);
        free(all_active.primitives);
    }
}

static void refresh_instances(twins *t)
{
    rk_build_inputs ours = instance_inputs(&t->world, t->flags), theirs = ours;
    rk_instance *instances = junk_memory(ours.count * sizeof *instances);
    for (uint32_t i = 0; i < ours.count; i++) {
        uint32_t m = t->world.mesh_of[i];
        bool stand_in = m == RK_NONE || t->world.meshes[m].count == 0 || ours.instances[i].mask == 0;
        instances[i] = ours.instances[i];
        instances[i].blas = (const rk_accel *)t->blases[stand_in ? 0 : m];
        if (stand_in)
            instances[i].mask = UNSEEN_MASK;
    }
    theirs.instances = instances;
    build_or_update(t, &ours, &theirs, &t->world.tlas, &t->tlas);
    free(instances);
}

static void copy_twins(twins *t, rk_accel **structure, peer_accel **twin)
{
    static const uint32_t modes[] = {RK_COPY_CLONE, RK_COPY_COMPACT, RK_COPY_DESERIALIZE};
    uint32_t mode = modes[random_below(&t->random, 3)];
    rk_accel *ours = copy_structure(t->ctx, *structure, mode);
    peer_accel *theirs = peer_copy(t->driver, *twin, mode);
    free(*structure);
    peer_accel_free(t->driver, *twin);
    *structure = ours;
    *twin = theirs;
}

static rk_verdict filter_as_the_shader_does(__attribute__((unused)) void *user, const rk_candidate *c)
{
    return (c->hit.primitive + c->hit.geometry + c->instance_id) % PEER_FILTER_PERIOD ? RK_ACCEPT : RK_IGNORE;
}

static rk_ray nudged(random_source *random, rk_ray ray, float reach)
{
    for (int a = 0; a < 3; a++)
        ray.origin[a] += random_between(random, -reach, reach);
    return ray;
}

static bool is_same_place(const rk_hit *a, const rk_hit *b)
{
    return a->primitive == b->primitive && a->geometry == b->geometry && a->instance == b->instance;
}

static bool is_same_t(float a, float b)
{
    return a == b || fabsf(a - b) <= 1e-4f * (1 + fminf(a, b));
}

/* Whether the driver's hit is our nearest, or ties with it, with the same facing and id. */
static bool is_our_answer(twins *t, const rk_ray *ray, rk_trace_options options, const peer_hit *theirs)
{
    enum { MOST_HITS = 32 };
    rk_hit hits[MOST_HITS];
    uint8_t front[MOST_HITS];
    uint32_t ids[MOST_HITS], total;
    options.outputs = (rk_hit_outputs){.front_facing = front, .instance_ids = ids};
    CHECK_OK(rk_trace_all(t->ctx, t->world.tlas, ray, hits, &total, 1, MOST_HITS, &options));
    if (theirs->hit.t == INFINITY)
        return total == 0;
    for (uint32_t i = 0; i < total && i < MOST_HITS && is_same_t(hits[i].t, hits[0].t); i++) {
        float shift = fabsf(hits[i].u - theirs->hit.u) + fabsf(hits[i].v - theirs->hit.v);
        bool same_point = theirs->kind <= RK_MAX_PROCEDURAL_KIND ||
                          (shift < 0.02f && front[i] == (theirs->kind == RK_HIT_FRONT));
        if (is_same_place(&hits[i], &theirs->hit) && is_same_t(hits[i].t, theirs->hit.t) && same_point &&
            ids[i] == theirs->instance_id)
            return true;
    }
    return false;
}

/* The driver need not be watertight, and rounds differently. Where a ray grazes an edge, its answer must be
 * ours for some ray a few float32 steps away. */
static bool is_a_graze(twins *t, const rk_ray *ray, const rk_trace_options *options, const peer_hit *theirs)
{
    random_source random = {1};
    for (int attempt = 0; attempt < 2000; attempt++) {
        rk_ray near = nudged(&random, *ray, ldexpf(1, -17 - attempt % 6));
        if (is_our_answer(t, &near, *options, theirs))
            return true;
    }
    return false;
}

/* An array of instances by geometries by primitives, for the intersection shader. */
static rk_box *list_boxes(const test_world *world, uint32_t shape[3])
{
    shape[0] = world->instance_count;
    shape[1] = MAX_TEST_GEOMETRIES;
    shape[2] = 1;
    for (const test_mesh *mesh = world->meshes; mesh < world->meshes + world->mesh_count; mesh++)
        if (mesh->is_boxes && mesh->count > shape[2])
            shape[2] = mesh->count;
    rk_box *boxes = junk_memory(sizeof *boxes * shape[0] * shape[1] * shape[2]);
    for (uint32_t i = 0; i < shape[0]; i++) {
        const test_mesh *mesh = world->mesh_of[i] == RK_NONE ? NULL : &world->meshes[world->mesh_of[i]];
        for (uint32_t g = 0; mesh && mesh->is_boxes && g < mesh->geometry_count; g++)
            for (uint32_t p = mesh->first[g]; p < mesh->first[g + 1]; p++)
                memcpy(&boxes[(i * shape[1] + g) * shape[2] + p - mesh->first[g]], &mesh->primitives[p],
                       sizeof *boxes);
    }
    return boxes;
}

static void trace_with_driver(twins *t, const rk_ray *rays, const rk_trace_options *options, peer_hit *hits)
{
    peer_query query = {.kind = PEER_GENERAL, .flags = options->flags, .mask = options->mask};
    rk_box *boxes = list_boxes(&t->world, query.box_array_shape);
    query.boxes = boxes;
    peer_batch *batch = peer_batch_create(t->driver, rays, RAYS);
    peer_trace(t->driver, t->tlas, batch, &query, hits);
    peer_batch_free(t->driver, batch);
    free(boxes);
}

static void compare_one_query(twins *t)
{
    rk_ray rays[RAYS];
    for (int i = 0; i < RAYS; i++)
        rays[i] = nudged(&t->random, random_ray(&t->random, &t->world, 3), 0.02f);
    rk_trace_options options = {
        .filter = filter_as_the_shader_does, .intersect = intersect_sphere, .user = &t->world};
    options.flags = random_ray_flags(&t->random);
    options.mask = (random_bits(&t->random) & 0x83) | 0x10;

    rk_hit ours[RAYS];
    peer_hit theirs[RAYS];
    CHECK_OK(rk_trace_closest(t->ctx, t->world.tlas, rays, ours, RAYS, &options));
    trace_with_driver(t, rays, &options, theirs);
    for (int i = 0; i < RAYS; i++) {
        const rk_hit *hit = &theirs[i].hit;
        t->rays++;
        t->triangle_hits += theirs[i].kind >= RK_HIT_FRONT;
        t->sphere_hits += theirs[i].kind < RK_HIT_FRONT && hit->t != INFINITY;
        if (is_same_t(ours[i].t, hit->t) && is_our_answer(t, &rays[i], options, &theirs[i]))
            continue;
        t->grazes++;
        if (!is_a_graze(t, &rays[i], &options, &theirs[i]))
            FAIL(
                "flags %#x, mask %#x: we hit %d/%d/%d at %.9g (%g, %g), the driver %d/%d/%d at %.9g (%g, %g)",
                options.flags, options.mask, ours[i].instance, ours[i].geometry, ours[i].primitive, ours[i].t,
                ours[i].u, ours[i].v, hit->instance, hit->geometry, hit->primitive, hit->t, hit->u, hit->v);
    }
}

static void build_twins(twins *t, uint32_t seed, uint32_t flags)
{
    t->random = (random_source){seed};
    t->flags = flags | random_preferences(&t->random);
    t->world = random_world(&t->random, 4 + 3 * seed, 40 + 30 * seed);
    for (uint32_t i = 0; i < t->world.instance_count; i++) {
        const float *row = t->world.instances[i].transform[1];
        if (row[0] == 0 && row[1] == 0 && row[2] == 0) /* Vulkan forbids singular transforms */
            random_transform(&t->random, t->world.instances[i].transform);
    }
    refresh_meshes(t);
    refresh_instances(t);
}

static void free_twins(twins *t)
{
    peer_accel_free(t->driver, t->tlas);
    t->tlas = NULL;
    for (uint32_t m = 0; m < t->world.mesh_count; m++) {
        peer_accel_free(t->driver, t->blases[m]);
        t->blases[m] = NULL;
    }
    free_world(&t->world);
}

static void update_twins(twins *t)
{
    for (uint32_t m = 0; m < t->world.mesh_count; m++)
        move_primitives(&t->random, &t->world.meshes[m]);
    move_instances(&t->random, &t->world);
    refresh_meshes(t);
    refresh_instances(t);
}

static void copy_all_twins(twins *t)
{
    for (uint32_t m = 0; m < t->world.mesh_count; m++)
        copy_twins(t, &t->world.meshes[m].blas, &t->blases[m]);
    refresh_instances(t);
    copy_twins(t, &t->world.tlas, &t->tlas);
}

static void run_worlds(peer *driver, uint32_t flags, void (*change)(twins *))
{
    twins t = {.driver = driver};
    CHECK_OK(rk_context_create(NULL, &t.ctx));
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        build_twins(&t, seed, flags);
        if (change)
            change(&t);
        for (int query = 0; query < QUERIES; query++)
            compare_one_query(&t);
        free_twins(&t);
    }
    rk_context_destroy(t.ctx);
    printf("%u rays: %u hit triangles, %u hit spheres, %u differ by rounding\n", t.rays, t.triangle_hits,
           t.sphere_hits, t.grazes);
    CHECK(t.triangle_hits > t.rays / 4 && t.sphere_hits > t.rays / 200 && t.grazes < t.rays / 1000);
}

TEST(built_worlds_give_the_drivers_hits)
{
    run_worlds(*state, 0, NULL);
}

TEST(updated_worlds_give_the_drivers_hits)
{
    run_worlds(*state, RK_BUILD_ALLOW_UPDATE, update_twins);
}

TEST(copied_worlds_give_the_drivers_hits)
{
    run_worlds(*state, RK_BUILD_ALLOW_UPDATE | RK_BUILD_ALLOW_COMPACTION, copy_all_twins);
}

int main(void)
{
    peer *driver = peer_open();
    if (!driver) {
        puts("No Vulkan driver has ray-tracing pipelines. `make test` fetches lavapipe with micromamba.");
        return getenv("CI") ? 1 : SKIPPED;
    }
    printf("The driver is %s\n", peer_name(driver));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(built_worlds_give_the_drivers_hits, driver),
        cmocka_unit_test_prestate(updated_worlds_give_the_drivers_hits, driver),
        cmocka_unit_test_prestate(copied_worlds_give_the_drivers_hits, driver),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    peer_close(driver);
    return failures;
}
