/* Root signatures: from their text to their layout. */
#ifndef RK_PIPELINE_SIGNATURE_H
#define RK_PIPELINE_SIGNATURE_H

#include "base/context.h"

/* Holds any global signature, as it is tidied. */
enum { RK_SIGNATURE_TEXT_SIZE = 1024 };

typedef struct rk_signature {
    uint64_t hash;        /* of the parameters, however they were spaced; never 0 */
    uint32_t size;        /* to the end of the last parameter */
    uint32_t padded_size; /* of the C struct with these members */
} rk_signature;

/* RK_BAD_ARGUMENT if it cannot be read, or RK_LIMIT. Unless `tidy` is NULL, it gets a global one's text in
 * the usual spelling. */
rk_status rk_parse_signature(const rk_context *ctx, const char *text, bool global, rk_signature *out,
                             char tidy[RK_SIGNATURE_TEXT_SIZE]);

#endif
