/* A stream's step through leaves. */

/* The slow way to offer a leaf. Returns the new limit. */
static float offer_stream_leaf(stream *st, const span *s, const blas_ray *ray, uint32_t leaf_ref,
                               const rk_leaf_hits *hits, uint32_t found)
{
    rk_place place = s->tlas ? rk_place_of(s->tlas, ray->instance) : s->flat;
    if (place.blas->kind == RK_KIND_BOXES)
        return offer_leaf_boxes(s, ray->index, &place, leaf_ref, ray->box.limit);
    rk_shear shear = {.x = ray->shear_x, .y = ray->shear_y, .z = ray->direction_z};
    for (int k = 0; k < 3; k++) {
        shear.axis[k] = ray->axis[k];
        shear.origin[k] = ray->box.origin[ray->axis[k]];
    }
    return offer_leaf(s, ray->index, &st->memories[ray - st->blas_rays], &place, leaf_ref, hits, found,
                      &shear, ray->box.limit);
}

/* Each ray against its leaf, with a triangle in each lane. The work is cut into loops with short chains of
 * dependence: as one loop it overflows the processor's schedulers. */
RK_INLINE void visit_leaves(stream *st, const span *s, const ticket t[STEP], uint32_t live, stream_kind kind,
                            leaf_step *restrict step, ticket next[STEP])
{
    const rk_leaf *leaves[STEP];
    const blas_ray *rays[STEP];
    leaf_vertices *vertices = step->vertices;
    rk_leaf_hits *hits = step->hits;
    edge_lanes(*edges)[PARTS] = step->edges;
    uint32_t found[STEP] = {0}, count = count_bits(live), met = 0, busy = 0;
    RK_ROLLED_FOR (uint32_t i = 0; i < count; i++) {
        rays[i] = blas_ray_of(st, t[i]);
        leaves[i] = rk_leaf_at(blas_of(s, rays[i], kind), st->refs[t[i].top]);
    }
    if (RK_RARELY(s->batch->options.intersect))
        for (uint32_t i = 0; i < count; i++)
            busy |= (uint32_t)(blas_of(s, rays[i], kind)->kind == RK_KIND_BOXES) << i;
    count = busy == live ? 0 : count;
    RK_ROLLED_FOR (uint32_t i = 0; i < count; i++)
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
            load_relative_row(vertices[i].row[a], leaves[i], a, rays[i]->box.origin[a]);
    RK_ROLLED_FOR (uint32_t i = 0; i < count; i++) {
        const blas_ray *ray = rays[i];
        vf(*row)[PARTS] = vertices[i].row;
        uint32_t triangles = test_leaf_edges(leaves[i], row[ray->axis[0]], row[ray->axis[1]],
                                             row[ray->axis[2]], ray->shear_x, ray->shear_y, edges[i]);
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
            met |= (uint32_t)((triangles >> LANES * part & ALL_LANES) != 0) << (PARTS * i + part);
            if (PARTS > 1)
                vi_store(hits[i].t + LANES * part, vi_all((int32_t)RK_T_MISS));
        }
    }
    for (; met; met &= met - 1) {
        uint32_t i = lowest_bit(met) / PARTS, part = lowest_bit(met) % PARTS;
        const blas_ray *ray = rays[i];
        uint32_t triangles = test_leaf_depths(leaves[i], part, &edges[i][part], vertices[i].row[ray->axis[2]],
                                              ray->direction_z, ray->box.tmin, ray->box.limit, &hits[i]);
        found[i] = PARTS > 1 ? found[i] | triangles : triangles;
        busy |= (uint32_t)(triangles != 0) << i;
    }

    RK_UNROLLED_FOR (int i = 0; i < STEP; i += LANES)
        vi_store(next + i, vi_load(t + i) - 1);
    for (; busy; busy &= busy - 1) {
        uint32_t i = lowest_bit(busy), ref = st->refs[t[i].top], triangle;
        const blas_ray *ray = rays[i];
        float limit = SEARCH_ENDED;
        if (kind.unordered && !s->has_rules && found[i] != triangles_at(&hits[i], RK_T_UNSURE))
            s->occluded[ray->index] = 1;
        else if (!kind.unordered && !s->has_rules && has_clear_winner(&hits[i], ray->box.limit, &triangle))
            limit = keep_winner(&s->hits[ray->index], leaves[i], &hits[i], triangle,
                                kept_ref(s, blas_of(s, ray, kind), ref), ray->instance);
        else
            limit = offer_stream_leaf(st, s, ray, ref, &hits[i], found[i]);
        next[i].top = lower_limit(st, t[i], limit, kind);
    }
}
