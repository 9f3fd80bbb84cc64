/* Callers often give an image's rays row by row. Taken in squares instead, they make far tighter packets. */

enum { SQUARE = RUN_RAYS, SHORTEST_ROW = 8, LONGEST_ROW = RK_MAX_SPAN / SQUARE, ROW_SAMPLE = 7 };

/* Squared, over the origin and the direction. */
RK_INLINE float distance_between(const rk_ray *a, const rk_ray *b)
{
    float sum = 0;
    RK_UNROLLED_FOR (int i = 0; i < 3; i++) {
        float origin = a->origin[i] - b->origin[i], direction = a->direction[i] - b->direction[i];
        sum += origin * origin + direction * direction;
    }
    return sum;
}

/* The width of the rows that the rays lie in, or 0. It is where they come back to the first. */
static uint32_t find_row_width(const rk_ray *rays, uint32_t count)
{
    float near = distance_between(rays, rays + ROW_SAMPLE / 2),
          far = distance_between(rays, rays + ROW_SAMPLE);
    if (!(far > 2.5f * near) || !(distance_between(rays, rays + SQUARE) > near))
        return 0;
    uint32_t longest = RK_MIN(count / SQUARE, LONGEST_ROW), width = SHORTEST_ROW;
    while (width <= longest && !(distance_between(rays, rays + width) < near))
        width += 2;
    if (width > longest)
        return 0;
    /* Jitter may mislead one ray, so several vote on the exact width. */
    uint32_t best = 0;
    float least = INFINITY;
    for (uint32_t candidate = width - 2; candidate <= RK_MIN(width + 4, longest); candidate++) {
        float sum = 0;
        for (uint32_t i = 0; i < 16; i++)
            sum += distance_between(rays + i, rays + i + candidate);
        best = sum < least ? candidate : best;
        least = RK_MIN(sum, least);
    }
    return best >= SHORTEST_ROW ? best : 0;
}

RK_INLINE uint16_t *list_run(uint16_t *order, uint32_t first)
{
    uint64_t run = first * UINT64_C(0x0001000100010001) + UINT64_C(0x0003000200010000);
    memcpy(order, &run, sizeof run);
    return order + RUN_RAYS;
}

/* Lists every ray: bands of rows square by square, then what is left over. Returns how many are in runs. */
static uint32_t order_rays(uint16_t *order, uint32_t count, uint32_t width)
{
    uint32_t first = 0, odd_columns = width % SQUARE;
    uint16_t *start = order, *odd_rays = order + count;
    while (width && count - first >= SQUARE * width) {
        uint32_t rows = RK_MIN((count - first) / width / SQUARE * SQUARE, 4 * SQUARE);
        for (uint32_t x = 0; x + SQUARE <= width; x += SQUARE)
            for (uint32_t y = 0; y < rows; y++)
                order = list_run(order, first + y * width + x);
        for (uint32_t i = 0; i < rows * odd_columns; i++)
            *--odd_rays = (uint16_t)(first + (i / odd_columns + 1) * width - 1 - i % odd_columns);
        first += rows * width;
    }
    for (; first + RUN_RAYS <= count; first += RUN_RAYS)
        order = list_run(order, first);
    while (first < count)
        *--odd_rays = (uint16_t)first++;
    return (uint32_t)(order - start);
}
