/* One ring of heap samples, and the blocks that it has told of. Nothing in the ring is trusted. */
#ifndef PROFD_INGEST_HEAP_SOURCE_H
#define PROFD_INGEST_HEAP_SOURCE_H

#include "daemon/base/error.h"
#include "daemon/ingest/heap/account.h"
#include "daemon/ingest/memory_trigger.h"
#include "schema/heap.h"

struct heap_source {
    struct ingest_target *target;
    uint32_t pid;
    struct heap_account *account; /* shared with the process's other copies of the client */
    struct rings_triggers triggers;
    int fd;
    struct heap_header *shared;
    uint64_t id, ring_bytes, start_ns;
    uint64_t parent_id, parent_position;
    uint32_t program;
    bool ignores_malloc;
    uint64_t position;
    uint64_t samples_lost, frees_lost; /* as far as they have been counted */
    struct map blocks;                 /* by address */
    struct map parents_freed;          /* addresses, to the position after their free */
    uint64_t alive_ns;                 /* when its process was last seen to have it */
    uint64_t replaced_ns;              /* when a later program of its process had begun; or 0 */
    bool is_abandoned;
};

/* Takes the descriptor, also when it fails. The caller sets the account. */
int heap_source_open(struct heap_source *source, struct ingest_target *target, uint32_t pid, int fd,
                     struct error *error);
/* Tells the process to stop writing. Its blocks stay in the account. */
void heap_source_close(struct heap_source *source);

/* How far to read. */
struct heap_drain {
    uint64_t until_ns; /* later records are dated then */
    bool drops_later;  /* or else left out: the recording had ended, and the process had not */
    bool is_last;      /* nothing is waited for */
    uint64_t budget;   /* in bytes */
};

/* Returns the bytes that it has read. */
uint64_t heap_source_drain(struct heap_source *source, struct heap_drain drain);

static inline bool heap_source_is_drained(const struct heap_source *source)
{
    return source->position == source->shared->head;
}

/* Its process has ended, and a forked child lives on, which gets the blocks that they shared. */
void heap_source_bequeath(struct heap_source *source, struct heap_source *child, uint64_t time_ns);

/* Takes its blocks out of the account: their frees will not be heard of. */
void heap_source_disown(struct heap_source *source, uint64_t time_ns);

/* The child now descends from the source's parent. */
void heap_source_bypass(const struct heap_source *source, struct heap_source *child);

#endif
