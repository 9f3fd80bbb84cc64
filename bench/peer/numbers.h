/* C++17's conversions, which are several times as fast as C's. Each returns the end of the text. */
#ifndef BENCH_PEER_NUMBERS_H
#define BENCH_PEER_NUMBERS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_ROOM = 24 };

const char *float_from_text(const char *at, const char *end, float *out);
char *float_to_text(char *at, float value);
char *integer_to_text(char *at, int64_t value);

#ifdef __cplusplus
}
#endif
#endif
