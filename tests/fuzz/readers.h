/* What the readers' fuzzers and tests do with a file. */
#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include "raykiln/status.h"

/* Reads the bytes as the path's extension says (a mesh format, .mtl, .csv or .npy), and uses all that the
 * reader accepts: a small model is built and traced. Aborts if a reader breaks its promises. */
rk_status exercise_reader(const char *path, const uint8_t *bytes, size_t size);

#endif
