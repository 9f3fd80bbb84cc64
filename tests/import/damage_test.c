/* The fuzzers' seeds, cut at each length and changed at each byte, in memory of exactly their size. */
#include "fuzz/readers.h"
#include "seeds.h"

/* Flips `flips` in the byte at `place`, if there is one. */
static void check_damaged(const char *path, const uint8_t *bytes, size_t size, size_t place, uint8_t flips)
{
    uint8_t *copy = memcpy(junk_memory(size), bytes, size);
    if (place < size)
        copy[place] ^= flips;
    rk_set_error("%s", "");
    CHECK(exercise_reader(path, copy, size) == RK_OK || *rk_last_error());
    free(copy);
}

static void check_accepted(const char *path, const uint8_t *bytes, size_t size)
{
    CHECK_OK(exercise_reader(path, bytes, size));
}

static void cut_at_each_length(const char *path, const uint8_t *bytes, size_t size)
{
    for (size_t length = 1; length < size; length++)
        check_damaged(path, bytes, length, length, 0);
}

static void change_each_byte(const char *path, const uint8_t *bytes, size_t size)
{
    for (size_t place = 0; place < size; place++)
        check_damaged(path, bytes, size, place, (uint8_t)(1 << place % 8));
}

TEST(every_seed_is_accepted)
{
    for_each_seed(check_accepted);
}

TEST(a_file_cut_anywhere_gives_a_message_or_a_sound_model)
{
    for_each_seed(cut_at_each_length);
}

TEST(a_file_changed_anywhere_gives_a_message_or_a_sound_model)
{
    for_each_seed(change_each_byte);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_seed_is_accepted),
        cmocka_unit_test(a_file_cut_anywhere_gives_a_message_or_a_sound_model),
        cmocka_unit_test(a_file_changed_anywhere_gives_a_message_or_a_sound_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
