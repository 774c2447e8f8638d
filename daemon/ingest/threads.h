/* The threads of a recording: their names, their lives, and which are left out. */
#ifndef PROFD_INGEST_THREADS_H
#define PROFD_INGEST_THREADS_H

#include "daemon/ingest/slices.h"

/* The threads of one process. */
struct ingest_thread_group {
    uint32_t pid;
    struct ingest_thread *first;
    struct map outer_tids; /* by inner tid, where they differ */
};

struct ingest_thread {
    uint32_t tid, inner_tid;
    struct ingest_thread_group *group;
    struct ingest_thread *next, **link;
    bool announced; /* by its process's sampler */
    bool skipped, named_itself;
    char *name;
    uint64_t start_ns;
    struct store_hold *hold;
    struct ingest_slices slices;
};

struct ingest_threads {
    const struct ingest_origins *origins;
    struct map by_tid;
};

/* Begins one at time_ns if the group has none with this tid. NULL past a limit. */
struct ingest_thread *ingest_threads_get(struct ingest_threads *threads,
                                         struct ingest_thread_group *group, uint32_t tid,
                                         uint64_t time_ns);
/* Writes its last record, if it was announced, and frees it. */
void ingest_threads_close(struct ingest_threads *threads, struct ingest_thread *thread,
                          uint64_t end_ns, bool exited);

void ingest_thread_announce(struct ingest_thread *thread, const struct wire_thread *news);

/*
 * What a thread says of itself may come before its sampler announces it, or after its end. So it
 * is stored at once, and remembered in case the announcement is yet to come.
 */
void ingest_thread_skip(struct ingest_thread *thread);
void ingest_thread_name(struct ingest_thread *thread, const char *name);

#endif
