/* One recording's job: moves its clients' bytes through ingest into the log. */
#ifndef PROFD_SERVE_PUMP_H
#define PROFD_SERVE_PUMP_H

#include "daemon/serve/peer.h"
#include "daemon/serve/server.h"
#include "daemon/store/meta.h"
#include "daemon/store/record.h"

/* How a recording has gone under this daemon. */
struct pump_tally {
    char id[WIRE_ID_SIZE];
    bool live;
    bool paused;       /* the disk refuses it now */
    char trouble[256]; /* why it last did, or "" */
    uint64_t figures[STORE_QUALITY_COUNT];
};

struct pump_peers {
    struct peer **items;
    size_t count, capacity;
};

struct pump {
    /* Given to the job. */
    struct server *server;
    struct pump_peers peers; /* it marks those that end; the caller closes and removes them */
    bool flush;              /* read all that has been sent, and seal it */
    bool last;               /* end the recording */

    /* What it leaves. The tally is no longer live after the last job, or one that failed. */
    struct pump_tally tally;
    unsigned samplers;
    uint64_t linger_until_ns;       /* a sampler left with no goodbye, and may be back by then */
    size_t most_bytes, total_bytes; /* read from any one peer, and from all */
    bool behind;                    /* its turn ended with more to read */

    /* Its own. */
    struct store_writer *writer;
    struct ingest *ingest;
    uint64_t earlier_figures[STORE_QUALITY_COUNT]; /* from before it was reopened */
    uint64_t poll_due_ns, sealed_ns, saved_ns;
    bool unsealed, urgent;
    /* What meta.json still lacks: the samples, losses and triggers to add, and `keep`. */
    struct store_meta news;
    uint64_t saved_samples, saved_lost;
};

/* On a pool thread. Takes a few milliseconds at most, so that other recordings get their turn. */
void pump_run(struct pump *pump);

/* When it must run again though nothing arrives; UINT64_MAX for never. */
uint64_t pump_due_ns(const struct pump *pump);

#endif
