#include "support/oracle.h"

#include "format/instance.h"
#include "format/triangle.h"

static const test_primitive *primitive_of(const test_world *world, const rk_hit *hit)
{
    CHECK(hit->instance < world->instance_count && world->mesh_of[hit->instance] != RK_NONE);
    const test_mesh *mesh = &world->meshes[world->mesh_of[hit->instance]];
    CHECK(hit->geometry < mesh->geometry_count);
    CHECK(hit->primitive < mesh->first[hit->geometry + 1] - mesh->first[hit->geometry]);
    return &mesh->primitives[mesh->first[hit->geometry] + hit->primitive];
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

bool intersect_sphere(void *user, rk_candidate *candidate)
{
    const test_primitive *box = primitive_of(user, &candidate->hit);
    const rk_ray *ray = &candidate->object_ray;
    double radius = INFINITY, from[3], along[3];
    for (int a = 0; a < 3; a++) {
        radius = fmin(radius, 0.499 * (box->corner[1][a] - box->corner[0][a]));
        from[a] = ray->origin[a] - (box->corner[0][a] + box->corner[1][a]) / 2.0;
        along[a] = ray->direction[a];
    }
    double middle = -dot(from, along) / dot(along, along);
    double half = sqrt(middle * middle - (dot(from, from) - radius * radius) / dot(along, along));
    candidate->kind = (float)(middle - half) < ray->tmin;
    candidate->hit.t = (float)(candidate->kind ? middle + half : middle - half);
    candidate->hit.u = (float)radius;
    return candidate->hit.t >= ray->tmin && candidate->hit.t <= ray->tmax;
}

rk_verdict filter_half(void *user, const rk_candidate *candidate)
{
    (void)user;
    const rk_hit *hit = &candidate->hit;
    random_source hash = {candidate->ray + hit->primitive * 3 + hit->geometry * 5 + hit->instance * 7 +
                          candidate->instance_id + candidate->hit_group + candidate->kind +
                          rk_float_bits(hit->u)};
    return random_below(&hash, 2) ? RK_ACCEPT : RK_IGNORE;
}

typedef struct {
    const rk_trace_options *options;
    const test_world *world;
    rk_hit *hits;
    uint32_t room, count;
} hit_list;

static bool is_procedural(const test_world *world, const rk_hit *hit)
{
    return world->meshes[world->mesh_of[hit->instance]].is_boxes;
}

/* Candidates come in the order of their indices, so a tie leaves the earlier one in front. */
static void consider(hit_list *list, const rk_candidate *candidate, bool opaque)
{
    const rk_trace_options *options = list->options;
    const rk_ignore *ignore = options->ignore ? &options->ignore[candidate->ray] : NULL;
    const rk_hit *hit = &candidate->hit;
    if (options->flags & (opaque ? RK_RAY_CULL_OPAQUE : RK_RAY_CULL_NON_OPAQUE))
        return;
    if (ignore && ignore->instance == hit->instance &&
        (ignore->primitive == RK_NONE ||
         (ignore->primitive == hit->primitive && ignore->geometry == hit->geometry)))
        return;
    if (!opaque && options->filter && options->filter(options->user, candidate) == RK_IGNORE)
        return;
    uint32_t at = RK_MIN(list->count, list->room);
    for (; at; at--) {
        const rk_hit *before = &list->hits[at - 1];
        bool displaces = is_procedural(list->world, hit) && !is_procedural(list->world, before);
        if (before->t < hit->t || (before->t == hit->t && !displaces))
            break;
        if (at < list->room)
            list->hits[at] = *before;
    }
    if (at < list->room)
        list->hits[at] = *hit;
    list->count++;
}

static void search_box(hit_list *list, rk_candidate asked, bool opaque)
{
    const rk_trace_options *options = list->options;
    if (!options->intersect || options->flags & RK_RAY_SKIP_PROCEDURAL)
        return;
    for (rk_candidate answer = asked; options->intersect(options->user, &answer); answer = asked) {
        consider(list, &answer, opaque);
        asked.object_ray.tmin = nextafterf(answer.hit.t, INFINITY);
    }
}

static void search_triangle(hit_list *list, rk_candidate *candidate, const rk_shear *shear,
                            const test_primitive *primitive, uint32_t instance_flags, bool opaque)
{
    rk_crossing crossing = rk_test_triangle(shear, (const rk_triangle *)primitive->corner);
    uint32_t flags = list->options->flags;
    if (!(crossing.t > candidate->object_ray.tmin && crossing.t < candidate->object_ray.tmax) ||
        flags & RK_RAY_SKIP_TRIANGLES)
        return;
    bool front = instance_flags & RK_INSTANCE_FRONT_COUNTERCLOCKWISE ? !crossing.front : crossing.front;
    if (!(instance_flags & RK_INSTANCE_CULL_DISABLE) &&
        flags & (front ? RK_RAY_CULL_FRONT : RK_RAY_CULL_BACK))
        return;
    candidate->hit.t = crossing.t;
    candidate->hit.u = crossing.u;
    candidate->hit.v = crossing.v;
    candidate->kind = front ? RK_HIT_FRONT : RK_HIT_BACK;
    consider(list, candidate, opaque);
}

static bool is_inactive(const test_mesh *mesh, const test_primitive *p)
{
    return isnan(p->corner[0][0]) || (!mesh->is_boxes && (isnan(p->corner[1][0]) || isnan(p->corner[2][0])));
}

static bool opacity(uint32_t ray_flags, uint32_t instance_flags, uint32_t geometry_flags)
{
    bool opaque = geometry_flags & RK_GEOMETRY_OPAQUE;
    opaque = (opaque || instance_flags & RK_INSTANCE_FORCE_OPAQUE) &&
             !(instance_flags & RK_INSTANCE_FORCE_NON_OPAQUE);
    return (opaque || ray_flags & RK_RAY_FORCE_OPAQUE) && !(ray_flags & RK_RAY_FORCE_NON_OPAQUE);
}

static void search_instance(hit_list *list, const rk_ray *ray, size_t index, uint32_t i)
{
    const rk_instance *instance = &list->world->instances[i];
    const test_mesh *mesh = &list->world->meshes[list->world->mesh_of[i]];
    rk_instance_record record = {
        .translation = {instance->transform[0][3], instance->transform[1][3], instance->transform[2][3]}};
    rk_invert_transform(instance->transform, record.inverse);
    rk_candidate candidate = {.ray = index,
                              .instance_id = instance->id,
                              .hit_group = instance->hit_group,
                              .object_ray = rk_ray_into_instance(&record, ray)};
    if (!rk_ray_is_valid(&candidate.object_ray))
        return;
    rk_shear shear = rk_make_shear(candidate.object_ray.origin, candidate.object_ray.direction);
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        bool opaque = opacity(list->options->flags, instance->flags, mesh->flags[g]);
        for (uint32_t p = mesh->first[g]; p < mesh->first[g + 1]; p++) {
            candidate.hit = (rk_hit){0, 0, 0, p - mesh->first[g], g, i};
            if (is_inactive(mesh, &mesh->primitives[p]))
                continue;
            if (mesh->is_boxes)
                search_box(list, candidate, opaque);
            else
                search_triangle(list, &candidate, &shear, &mesh->primitives[p], instance->flags, opaque);
        }
    }
}

uint32_t hits_without_tree(const test_world *world, const rk_ray *ray, size_t index,
                           const rk_trace_options *options, rk_hit *hits, uint32_t room)
{
    static const rk_trace_options defaults;
    hit_list list = {options ? options : &defaults, world, hits, room, 0};
    uint32_t mask = list.options->masks  ? list.options->masks[index]
                    : list.options->mask ? list.options->mask
                                         : 0xFF;
    for (uint32_t i = 0; i < room; i++)
        hits[i] = (rk_hit){INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    for (uint32_t i = 0; i < world->instance_count; i++)
        if (world->mesh_of[i] != RK_NONE && world->instances[i].mask & mask)
            search_instance(&list, ray, index, i);
    return list.count;
}

rk_hit closest_without_tree(const test_world *world, const rk_ray *ray, size_t index,
                            const rk_trace_options *options)
{
    rk_hit hit;
    hits_without_tree(world, ray, index, options, &hit, 1);
    return hit;
}

void check_same_hit(const rk_hit *got, const rk_hit *expected, size_t ray)
{
    if (memcmp((const void *)got, (const void *)expected, sizeof *got) != 0)
        FAIL("ray %zu: got t %a u %a v %a on %d/%d/%d; expected t %a u %a v %a on %d/%d/%d", ray, got->t,
             got->u, got->v, (int)got->instance, (int)got->geometry, (int)got->primitive, expected->t,
             expected->u, expected->v, (int)expected->instance, (int)expected->geometry,
             (int)expected->primitive);
}

static void cross(const double a[3], const double b[3], double out[3])
{
    for (int i = 0; i < 3; i++)
        out[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* The corners in the world, relative to the ray's origin. Returns how far rounding may move them. */
static double relative_corners(const rk_instance *instance, const test_primitive *primitive,
                               const rk_ray *ray, double corners[3][3])
{
    double size = 0;
    for (int c = 0; c < 3; c++) {
        for (int r = 0; r < 3; r++) {
            corners[c][r] = (double)instance->transform[r][3] - ray->origin[r];
            size = fmax(size, fabs(corners[c][r]));
            for (int a = 0; a < 3; a++)
                corners[c][r] += (double)instance->transform[r][a] * primitive->corner[c][a];
            size = fmax(size, fabs(corners[c][r]));
        }
    }
    return size * 4e-6;
}

/* The latest t of a crossing that no rounding could undo, or infinity. */
static double certain_crossing(double corners[3][3], double error, const rk_ray *ray)
{
    double direction[3] = {ray->direction[0], ray->direction[1], ray->direction[2]}, edges[3][3], normal[3];
    int sides = 0;
    for (int c = 0; c < 3; c++) {
        double across[3];
        for (int a = 0; a < 3; a++)
            edges[c][a] = corners[(c + 1) % 3][a] - corners[c][a];
        cross(edges[c], direction, across);
        double distance = dot(across, corners[c]) / sqrt(dot(across, across));
        sides += (distance > error) - (distance < -error);
    }
    cross(edges[0], edges[1], normal);
    double t = dot(normal, corners[0]) / dot(normal, direction);
    double slack = error * sqrt(dot(normal, normal)) / fabs(dot(normal, direction));
    return abs(sides) == 3 && t - slack > ray->tmin && t + slack < ray->tmax ? t + slack : INFINITY;
}

static bool is_singular(const rk_instance *instance)
{
    double rows[3][3], normal[3];
    for (int i = 0; i < 9; i++)
        rows[i / 3][i % 3] = instance->transform[i / 3][i % 3];
    cross(rows[0], rows[1], normal);
    return dot(normal, rows[2]) == 0;
}

void check_against_float64(const test_world *world, const rk_ray *ray, const rk_hit *hit)
{
    double corners[3][3];
    if (hit->t != INFINITY) {
        double error =
            relative_corners(&world->instances[hit->instance], primitive_of(world, hit), ray, corners);
        CHECK(hit->t > ray->tmin && hit->t < ray->tmax && hit->u >= 0 && hit->v >= 0 &&
              hit->u + hit->v <= 1.000001f);
        for (int a = 0; a < 3; a++) {
            double point =
                (1.0 - hit->u - hit->v) * corners[0][a] + hit->u * corners[1][a] + hit->v * corners[2][a];
            CHECK(fabs(point - (double)hit->t * ray->direction[a]) <= error);
        }
    }
    for (uint32_t i = 0; i < world->instance_count; i++) {
        if (world->mesh_of[i] == RK_NONE || !world->instances[i].mask || is_singular(&world->instances[i]))
            continue;
        const test_mesh *mesh = &world->meshes[world->mesh_of[i]];
        for (uint32_t p = 0; p < mesh->count && !mesh->is_boxes; p++) {
            double error = relative_corners(&world->instances[i], &mesh->primitives[p], ray, corners);
            double t = certain_crossing(corners, error, ray);
            if (t < hit->t)
                FAIL("got t %.9g, but triangle %u of instance %u is hit by %.9g", hit->t, p, i, t);
        }
    }
}
