/* The system values that are worked out only when a shader asks. It follows flow.inl. */

FLOW rk_triangle corners_of(const rk_place *place, const hit_state *hit)
{
    rk_raw_hit raw = {0, 0, 0, hit->id, hit->leaf_ref, 0};
    return rk_triangle_of_hit(place->blas, &raw);
}

FLOW rk_ray object_ray_of(const rk_shader *self, const rk_place *place)
{
    rk_ray ray = ray_of_request(self->trace);
    ray.tmax = self->hit->t;
    return rk_ray_in_place(place, &ray);
}

FLOW uint32_t kind_of(const rk_shader *self, const rk_place *place, const hit_state *hit)
{
    require(self, self->stage != RK_EXPORT_INTERSECTION, RK_MISUSE_NO_SUCH_VALUE, self->stage);
    if (hit->kind != UNKNOWN_HIT_KIND)
        return hit->kind;
    rk_ray ray = object_ray_of(self, place);
    rk_shear shear = rk_make_shear(ray.origin, ray.direction);
    rk_triangle triangle = corners_of(place, hit);
    bool front = rk_faces_front(rk_place_flags(place), rk_test_triangle(&shear, &triangle).front);
    return front ? RK_HIT_FRONT : RK_HIT_BACK;
}

/* Where the root's (0, 0, 0) lies for the ray's shaders. */
FLOW double origin_of(const rk_trace_request *request, int axis)
{
    return request->flags & RK_RAY_RELATIVE ? 0 : request->root->origin[axis];
}

FLOW void write_transform(const rk_trace_request *request, const rk_place *place, bool inverse,
                          float out[3][4])
{
    const rk_instance_record *record = place->record;
    for (int r = 0; r < 3; r++) {
        double moved_back = 0;
        for (int c = 0; c < 3; c++) {
            out[r][c] = !record   ? (float)(r == c)
                        : inverse ? record->inverse[r][c]
                                  : rk_instance_matrices(request->root)[place->instance].m[r][c];
            moved_back -= record ? out[r][c] * (record->translation[c] + origin_of(request, c)) : 0;
        }
        out[r][3] = (float)(inverse || !record ? moved_back : record->translation[r] + origin_of(request, r));
    }
}

FLOW void write_surface(const rk_trace_request *request, const rk_place *place, const hit_state *hit,
                        float *out)
{
    rk_surface surface = {{0}, {0}, 0};
    if (place->blas->kind == RK_KIND_TRIANGLES) {
        rk_triangle triangle = corners_of(place, hit);
        uint64_t weights = hit->shown.attributes[0];
        rk_hit at = {0, rk_bits_float((uint32_t)weights), rk_bits_float((uint32_t)(weights >> 32)), 0, 0, 0};
        surface = rk_triangle_surface(request->root, place, &triangle, &at);
    } else {
        rk_ray ray = ray_of_request(request);
        for (int a = 0; a < 3; a++)
            surface.position[a] = ray.origin[a] + (double)hit->shown.t * ray.direction[a];
    }
    const double origin[3] = {origin_of(request, 0), origin_of(request, 1), origin_of(request, 2)};
    rk_batch one;
    one.float64 = false;
    one.options.outputs.positions = out;
    one.options.outputs.normals = out + 3;
    one.options.outputs.offsets = out + 6;
    rk_write_surface(&one, 0, origin, &surface);
}

FLOW void describe(const rk_shader *self, uint32_t value, void *out)
{
    const hit_state *hit = (const hit_state *)self->hit;
    if (!hit) {
        fail(self, RK_MISUSE_NO_SUCH_VALUE, self->stage);
        return;
    }
    rk_place place = rk_place_of(self->trace->root, hit->shown.instance);
    if (value == RK_VALUE_VERTICES)
        *(rk_triangle *)out = corners_of(&place, hit);
    else if (value == RK_VALUE_SURFACE)
        write_surface(self->trace, &place, hit, (float *)out);
    else if (value == RK_VALUE_INSTANCE_ID)
        *(uint32_t *)out = place.record ? rk_instance_id(place.record) : 0;
    else if (value == RK_VALUE_HIT_KIND)
        *(uint32_t *)out = kind_of(self, &place, hit);
    else if (value == RK_VALUE_OBJECT_RAY)
        *(rk_ray *)out = object_ray_of(self, &place);
    else
        write_transform(self->trace, &place, value == RK_VALUE_WORLD_TO_OBJECT, (float(*)[4])out);
}
