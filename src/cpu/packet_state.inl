/* A packet: up to 256 rays that run alike, as groups with a ray in each lane. */

/* Each run of 4 rays is consecutive in the span. */
enum { PACKET_RAYS = 256, RUN_RAYS = 4, GROUPS = PACKET_RAYS / LANES };
_Static_assert(GROUPS <= 32, "a set of groups is a 32-bit word");

/* Roughly in cycles: what a packet's steps cost, and what its rays' steps would cost in a stream. */
enum {
    COST_OF_WALK = 250,
    COST_OF_GROUP = 50,
    COST_OF_NODE = 90,
    COST_OF_CHILD = 25,
    COST_OF_BOX = 5,
    COST_OF_LEAF = 90,
    COST_OF_FAN = 8 * PARTS,
    COST_OF_TRIANGLE = 20,
    COST_OF_LONE_RAY = 50 * PARTS,
    STREAM_COST_OF_RAY = 15 * PARTS,
    STREAM_COST_OF_NODE = 14 + 10 * PARTS,
    STREAM_COST_OF_LEAF = 15 + 40 * PARTS,
    STREAM_COST_OF_INSTANCE = 30 + 20 * PARTS
};

/* Callers pass constants, so that each kind of walk is compiled on its own. */
typedef struct {
    bool in_tlas, unordered, one_origin;
} packet_kind;

/* A value for each ray. */
typedef union {
    vf lanes[GROUPS];
    vi words[GROUPS];
    float of[PACKET_RAYS];
    uint32_t word_of[PACKET_RAYS];
} ray_values;

/* The packet's rays in one tree's space. */
typedef struct {
    ray_values origin[3], direction[3];
    ray_values sheared_origin[3], shear_x, shear_y, direction_z;
    ray_values heading; /* the shear's axes and the direction's signs: rays walk together if these agree */
    ray_values slope[3], shift[3]; /* the distance to a mirrored, recentred plane p is p * slope - shift */
    ray_values floor;              /* tmin; for a ray not in this walk, the greatest integer, a NaN */
    float fans[GROUPS][12];        /* see bound_fan */
    uint32_t waiting[GROUPS];      /* the lanes yet to walk */
    uint32_t entering[GROUPS];     /* the lanes that entered the box tested last */
} packet_rays;

/* A node that a walk has opened. */
typedef struct {
    vf planes[3][PARTS], entries;
    slot_queue slots;
    const rk_node *node;
    uint32_t groups;
} packet_frame;

typedef struct {
    packet_rays outer, inner; /* as given, and in the current instance */
    ray_values tmin, limit;
    ray_values weight1, weight2, sum, id, leaf_ref, instance; /* the closest hit; the limit is its t */
    ray_memory memories[PACKET_RAYS];
    packet_frame tlas_frames[RK_MAX_TLAS_DEPTH]; /* the stack has room for only one walk's */
    const span *span;
    const uint16_t *order; /* each ray's place in the span */
    uint32_t cost, stream_cost;
} packet;

/* Runs the statement that follows for each set bit of a word. */
#define FOR_EACH_BIT(bit, bits) \
    for (uint32_t bit##s_left = (bits), bit; bit##s_left && ((bit) = lowest_bit(bit##s_left), true); \
         bit##s_left &= bit##s_left - 1)

RK_INLINE ray_lanes rays_of_group(const packet_rays *rays, uint32_t group)
{
    ray_lanes lanes;
    lanes.tmin = lanes.limit = vf_all(0);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        lanes.origin[a] = rays->origin[a].lanes[group];
        lanes.direction[a] = rays->direction[a].lanes[group];
    }
    return lanes;
}

/* Puts a group's rays in place, with those in `lanes` waiting for a walk. */
RK_INLINE void set_group(packet_rays *rays, uint32_t group, const ray_lanes *given, uint32_t lanes,
                         bool in_tlas)
{
    shear_lanes shear = make_shears(given);
    vi heading = in_tlas ? vi_all(0) : shear.axes;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rays->origin[a].lanes[group] = given->origin[a];
        if (in_tlas)
            rays->direction[a].lanes[group] = given->direction[a];
        else
            rays->sheared_origin[a].lanes[group] = shear.origin[a];
        rays->slope[a].lanes[group] = 1 / vf_max(vf_abs(given->direction[a]), vf_all(RK_LEAST_DIRECTION));
        heading |= (vi)((vu)given->direction[a] >> (7 - a) & 1u << (24 + a));
    }
    rays->heading.words[group] = heading;
    rays->waiting[group] = lanes;
    if (in_tlas)
        return;
    rays->shear_x.lanes[group] = shear.x;
    rays->shear_y.lanes[group] = shear.y;
    rays->direction_z.lanes[group] = shear.z;
}

RK_INLINE uint32_t sheared_axis(uint32_t heading, int k)
{
    return heading >> 8 * k & 3;
}

RK_INLINE bool runs_backwards(uint32_t heading, uint32_t axis)
{
    return heading >> (24 + axis) & 1;
}

RK_INLINE rk_shear shear_of(const packet_rays *rays, uint32_t ray)
{
    rk_shear shear = {.x = rays->shear_x.of[ray], .y = rays->shear_y.of[ray], .z = rays->direction_z.of[ray]};
    for (int k = 0; k < 3; k++) {
        shear.axis[k] = sheared_axis(rays->heading.word_of[ray], k);
        shear.origin[k] = rays->sheared_origin[k].of[ray];
    }
    return shear;
}
