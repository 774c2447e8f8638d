/* One recording's job: moves its clients' bytes through ingest into the log. */
#ifndef PROFD_SERVE_RECORDER_H
#define PROFD_SERVE_RECORDER_H

#include "daemon/serve/peer.h"
#include "daemon/serve/server.h"
#include "daemon/store/meta.h"
#include "daemon/store/record.h"

/* How a recording has gone under this daemon. */
struct recorder_state {
    char id[WIRE_ID_SIZE];
    bool live;
    bool paused;       /* the disk refuses it now */
    char trouble[256]; /* why it last did, or "" */
    uint64_t figures[STORE_QUALITY_COUNT];
};

struct recorder_peers {
    struct peer **items;
    size_t count, capacity;
};

struct recorder {
    /* Given to the job. */
    struct server *server;
    struct recorder_peers peers; /* it marks those that end; the caller closes and removes them */
    bool flush;                  /* read all that has been sent, and seal it */
    bool last;                   /* end the recording */
    bool keeps_binaries;         /* before it ends, which is slow */

    /* What it leaves. The state is no longer live after the last job, or one that failed. */
    struct recorder_state state;
    unsigned samplers;
    uint64_t linger_until_ns;       /* a sampler left with no goodbye, and may be back by then */
    size_t most_bytes, total_bytes; /* read from any one peer, and from all */
    bool behind;                    /* its turn ended with more to read */

    /* Its own. */
    struct store_writer *writer;
    struct ingest *ingest;
    struct name_keeper *names;                     /* NULL until it is needed */
    uint64_t earlier_figures[STORE_QUALITY_COUNT]; /* from before it was reopened */
    uint64_t poll_due_ns, sealed_ns, saved_ns;
    bool unsealed, urgent, dropped_triggers;
    struct store_meta meta;                 /* as it is to be saved */
    uint64_t earlier_samples, earlier_lost; /* that other writers stored */
    int refusal;                            /* of the disk, at the last seal */
};

/* On a pool thread. Takes a few milliseconds at most, so that other recordings get their turn. */
void recorder_run(struct recorder *recorder);

/* When it must run again though nothing arrives; UINT64_MAX for never. */
uint64_t recorder_due_ns(const struct recorder *recorder);

#endif
