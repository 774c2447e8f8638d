/* The daemon's end of one connection's stack mirror, and its advice on how much to copy. */
#ifndef PROFD_INGEST_MIRROR_H
#define PROFD_INGEST_MIRROR_H

#include "daemon/base/bytes.h"
#include "schema/wire.h"

/* A zeroed one is as a connection begins. */
struct ingest_mirror {
    uint8_t *bytes;
    struct wire_advice advice;
    bool has_advice;
    uint32_t recent_samples, recent_cuts;
};

/* The stack then lies at its mirror_offset. Returns NULL, or what is wrong with the patches. */
const char *ingest_mirror_patch(struct ingest_mirror *mirror, const struct wire_stack *stack,
                                struct bytes_reader patches);

/* Learns whether a stack ran off its copy. The sampler meant to copy `asked_bytes`. */
void ingest_mirror_review(struct ingest_mirror *mirror, const struct wire_stack *stack,
                          uint32_t asked_bytes, bool cut);

/* True if the advice is new. */
bool ingest_mirror_take_advice(struct ingest_mirror *mirror, struct wire_advice *advice);

void ingest_mirror_free(struct ingest_mirror *mirror);

#endif
