/* A plain decoder of both forms. It follows docs/compression.md, and shares no code with the library. */
#ifndef TESTS_CODEC_READER_H
#define TESTS_CODEC_READER_H

#include "support/check.h"

/* Fails the test if a checksum or a size is wrong, or a byte is not written exactly once. free() the result.
 */
rk_buffer read_compressed(const void *data, uint64_t size);

#endif
