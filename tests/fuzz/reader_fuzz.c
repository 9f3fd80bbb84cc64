/* One libFuzzer target for each format. The path lies among the seeds, so that files beside it are found. */
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_reader(FUZZED_PATH, bytes, size);
    return 0;
}
