/* Making entries and sorting them. */
#include "build/morton.h"

#include "base/bits.h"
#include "build/kernels.h"

enum { LEAST_SHARED_SORT = 4096, SHARED_SORT_DIVISOR = 32, LEAST_TASK = 4096 };

typedef struct {
    const rk_tree *tree;
    rk_key_frame frame;
    uint64_t *inactive_bits;
    rk_span span; /* for new keys */
} keying;

static rk_status key_chunk(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const keying *job = argument;
    const rk_tree *tree = job->tree;
    return tree->job->kernels->key_chunk(tree, &job->frame, (uint32_t)index, job->inactive_bits,
                                         &tree->chunks[index]);
}

rk_status rk_make_entries(rk_tree *tree, uint64_t *inactive_bits)
{
    uint32_t items = tree->job->shape.item_count, chunks = rk_chunk_count(items);
    keying job = {tree, tree->job->kernels->fit_frame(tree, NULL, items), inactive_bits, {0}};
    tree->unit_area = job.frame.unit_area;
    RK_TRY(rk_run_tasks(tree->job, chunks, "reading", key_chunk, &job));
    uint64_t *entries = tree->entries[0];
    for (uint32_t i = 0, count = 0; i < chunks; count += tree->chunks[i++].active_count)
        if (count < i * RK_CHUNK)
            memmove(entries + count, entries + i * RK_CHUNK, tree->chunks[i].active_count * sizeof *entries);
    return RK_OK;
}

typedef struct {
    uint32_t shift, mask;
} digit;

RK_INLINE uint32_t digit_of(uint64_t entry, digit d)
{
    return (uint32_t)(entry >> d.shift) & d.mask;
}

RK_INLINE void scatter(uint64_t *to, const uint64_t *from, uint32_t count, digit d, uint32_t *places)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t entry = from[i];
        to[places[digit_of(entry, d)]++] = entry;
    }
}

void rk_sort_entries(const rk_tree *tree, rk_span *span, uint32_t end, uint32_t worker)
{
    /* A surface fills about four cells for every three bits. */
    uint32_t count = span->count, wanted = rk_bit_length(count) * 3 / 4 + 1;
    uint32_t bits = RK_MIN(RK_MIN(wanted, RK_MOST_DIGIT_BITS), (end - RK_KEY_START + 1) / 2);
    uint32_t lowest = RK_MAX(end - 2 * bits, RK_KEY_START), size = 1u << bits;
    digit low = {lowest, size - 1}, high = {lowest + bits, size - 1};
    uint64_t *entries = rk_entries_of(tree, *span), *other = tree->entries[!span->order.buffer] + span->first;
    rk_digit_counts *counts = tree->digit_counts + 2 * worker;
    uint32_t *low_places = counts[0].of, *high_places = counts[1].of;
    memset(low_places, 0, size * sizeof *low_places);
    memset(high_places, 0, size * sizeof *high_places);
    for (uint32_t i = 0, half = count / 2; i < half; i++) {
        uint64_t entry = entries[i], far = entries[half + i];
        low_places[digit_of(entry, low)]++;
        high_places[digit_of(entry, high)]++;
        low_places[digit_of(far, low)]++;
        high_places[digit_of(far, high)]++;
    }
    low_places[digit_of(entries[count - 1], low)] += count % 2;
    high_places[digit_of(entries[count - 1], high)] += count % 2;
    for (uint32_t i = 0, low_total = 0, high_total = 0; i < size; i++) {
        uint32_t low_count = low_places[i], high_count = high_places[i];
        low_places[i] = low_total;
        high_places[i] = high_total;
        low_total += low_count;
        high_total += high_count;
    }
    scatter(other, entries, count, low, low_places);
    scatter(entries, other, count, high, high_places);
    span->order.lowest_bit = (uint8_t)lowest;
}

/* One digit of a sort that threads share, two blocks of entries to each. */
typedef struct {
    const uint64_t *from;
    uint64_t *to;
    uint32_t count, tasks;
    uint32_t block_size; /* the last block takes the remainder too */
    digit digit;
    rk_digit_counts *counts;
} shared_sort;

/* Neighbours share digits, so a task takes two blocks side by side, which halves the waiting on their counts.
 */
RK_INLINE void pass_over_blocks(const shared_sort *shared, size_t task, bool scatters)
{
    const shared_sort sort = *shared;
    const uint64_t *first = sort.from + 2 * task * sort.block_size, *second = first + sort.block_size;
    uint32_t *counts[2] = {sort.counts[2 * task].of, sort.counts[2 * task + 1].of};
    size_t second_size = task + 1 == sort.tasks ? (size_t)(sort.from + sort.count - second) : sort.block_size;
    for (size_t i = 0; i < second_size; i++)
        RK_UNROLLED_FOR (int block = 0; block < 2; block++) {
            if (RK_RARELY(block == 0 && i >= sort.block_size))
                continue;
            uint64_t entry = block ? second[i] : first[i];
            uint32_t place = counts[block][digit_of(entry, sort.digit)]++;
            if (scatters)
                sort.to[place] = entry;
        }
}

static rk_status count_blocks(void *argument, size_t task, uint32_t worker)
{
    (void)worker;
    const shared_sort *sort = argument;
    memset(sort->counts + 2 * task, 0, 2 * sizeof *sort->counts);
    pass_over_blocks(sort, task, false);
    return RK_OK;
}

static rk_status scatter_blocks(void *argument, size_t task, uint32_t worker)
{
    (void)worker;
    pass_over_blocks(argument, task, true);
    return RK_OK;
}

/* Turns each block's counts into the places where its entries go. */
static void place_blocks(rk_digit_counts *counts, uint32_t blocks)
{
    rk_digit_counts next = counts[0];
    for (uint32_t block = 1; block < blocks; block++)
        for (uint32_t i = 0; i < RK_COUNT_OF(next.of); i++)
            next.of[i] += counts[block].of[i];
    for (uint32_t i = 0, total = 0; i < RK_COUNT_OF(next.of); i++)
        next.of[i] = total += next.of[i];
    for (uint32_t block = blocks; block-- > 0;)
        for (uint32_t i = 0; i < RK_COUNT_OF(next.of); i++)
            counts[block].of[i] = next.of[i] -= counts[block].of[i];
}

static rk_status sort_next_digit(const rk_tree *tree, rk_span *span)
{
    rk_digit_counts *counts = tree->digit_counts;
    uint32_t tasks = RK_MIN(span->count / LEAST_TASK, tree->job->threads);
    span->order.lowest_bit = (uint8_t)RK_MAX(span->order.lowest_bit - RK_MOST_DIGIT_BITS, RK_KEY_START);
    shared_sort sort = {.from = rk_entries_of(tree, *span),
                        .count = span->count,
                        .tasks = tasks,
                        .block_size = span->count / (2 * tasks),
                        .digit = {span->order.lowest_bit, (1 << RK_MOST_DIGIT_BITS) - 1},
                        .counts = counts};
    span->order.buffer ^= 1;
    sort.to = rk_entries_of(tree, *span);
    RK_TRY(rk_run_tasks(tree->job, tasks, NULL, count_blocks, &sort));
    place_blocks(counts, 2 * tasks);
    return rk_run_tasks(tree->job, tasks, NULL, scatter_blocks, &sort);
}

static rk_status rekey_chunk(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const keying *job = argument;
    uint32_t first = (uint32_t)index * RK_CHUNK;
    job->tree->job->kernels->rekey(job->tree, &job->frame, rk_entries_of(job->tree, job->span) + first,
                                   rk_chunk_end(index, job->span.count) - first);
    return RK_OK;
}

static rk_status rekey(const rk_tree *tree, rk_span *span)
{
    keying job = {tree, tree->job->kernels->fit_frame(tree, rk_entries_of(tree, *span), span->count), NULL,
                  *span};
    span->order.lowest_bit = RK_KEY_END;
    return rk_run_tasks(tree->job, rk_chunk_count(span->count), NULL, rekey_chunk, &job);
}

rk_status rk_split_entries(const rk_tree *tree, rk_span *span, uint32_t *left_count)
{
    bool is_large = span->count > RK_MAX(tree->piece_count / SHARED_SORT_DIVISOR, LEAST_SHARED_SORT);
    while (!span->order.all_alike && !rk_must_halve(tree, span->count, span->depth)) {
        *left_count = rk_find_key_split(tree, *span);
        if (*left_count || !is_large)
            return RK_OK;
        bool spent = span->order.lowest_bit < RK_KEY_START + RK_MOST_DIGIT_BITS;
        if (spent)
            RK_TRY(rekey(tree, span));
        RK_TRY(sort_next_digit(tree, span));
        span->order.all_alike = spent && !rk_find_key_split(tree, *span);
    }
    *left_count = rk_even_share(span->count);
    return RK_OK;
}
