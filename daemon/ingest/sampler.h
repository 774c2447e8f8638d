/* Checks each record of one sampler's connection, and applies it to the target. */
#ifndef PROFD_INGEST_SAMPLER_H
#define PROFD_INGEST_SAMPLER_H

#include "daemon/ingest/mirror.h"
#include "daemon/ingest/outer_ids.h"
#include "daemon/ingest/rings_trigger.h"

/* Leaves room to add two times without overflow. */
#define INGEST_TIME_MAX (UINT64_MAX >> 2)

struct ingest_sampler {
    struct ingest_target *target;
    struct ingest_client client;
    struct outer_ids ids;
    struct map files; /* binaries, by number */
    struct ingest_mirror mirror;
    struct wire_quality quality;
    struct rings_triggers triggers;
};

/*
 * Takes a whole record, which may be unaligned. For a FILE it also takes fd, which is -1 if none
 * came. Returns NULL, or what is wrong with the record.
 */
const char *ingest_sampler_take(struct ingest_sampler *sampler, struct wire_header header,
                                const uint8_t *bytes, int fd);

void ingest_sampler_end(struct ingest_sampler *sampler);

#endif
