/* Deletes the oldest segments, recordings and binaries, to keep within the limits. */
#ifndef PROFD_STORE_RETENTION_H
#define PROFD_STORE_RETENTION_H

#include <stdatomic.h>

#include "daemon/binary/cache.h"

struct retention_limits {
    uint64_t retain_ns;      /* 0 for no limit in time */
    uint64_t max_disk_bytes; /* 0 for no retention at all */
};

struct retention {
    const char *data;
    struct binary_cache *cache;
    struct retention_limits limits;  /* with zeros, only unused binaries go */
    const atomic_uint *open_writers; /* of this process; NULL if it has none */
    uint64_t wall_ns;                /* now */
};

struct retention_result {
    uint64_t bytes;          /* left, binaries included */
    uint64_t kept_bytes;     /* of those, in recordings that were made on purpose or pinned */
    uint64_t expiry_wall_ns; /* when the next segment grows too old; 0 for never */
    unsigned crowded_out;    /* whole recordings that the cap on bytes took */
    unsigned unpinned;       /* segments that it took although a trigger pinned them */
};

/* Reads every segment's header, so run it in a job. */
struct retention_result retention_run(const struct retention *retention);

/* With no limits: deletes the binaries that no recording needs any more. */
void retention_sweep_binaries(const char *data);

#endif
