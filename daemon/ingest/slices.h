/* Stores how one thread spent its time: its samples, the time between them, and its runs. */
#ifndef PROFD_INGEST_SLICES_H
#define PROFD_INGEST_SLICES_H

#include "daemon/ingest/sleeps.h"
#include "daemon/ingest/stacks.h"

/* A part of a sleep, which ends with it at the latest. */
struct ingest_sleep_part {
    struct ingest_wait wait;
    struct store_hold *hold; /* NULL unless there is one */
};

struct ingest_slices {
    const struct ingest_origins *origins;
    uint32_t pid, tid;
    struct ingest_stack sample_stack, sleep_stack; /* the last of each */
    struct ingest_sleep sleep;
    struct ingest_wait wait;
    struct ingest_sleep_part handover, deadlock;
    struct wire_slice open_sleep; /* while there is a hold */
    struct store_hold *hold;
};

/* Under the sample_stack. The thread began at born_ns. */
void ingest_slices_add_sample(struct ingest_slices *slices, const struct wire_stack *sample,
                              uint64_t born_ns);
void ingest_slices_add_catch(struct ingest_slices *slices, const struct wire_stack *sample,
                             const struct ingest_stack *stack);
void ingest_slices_add(struct ingest_slices *slices, const struct wire_slice *slice);
void ingest_slices_add_run(struct ingest_slices *slices, const struct wire_run *run);

/* Takes the wait's texts. */
void ingest_slices_add_wait(struct ingest_slices *slices, struct ingest_wait *wait);

/* A sleep that has not ended stays open until a suspended slice replaces it, or one of these. */
void ingest_slices_open_sleep(struct ingest_slices *slices, const struct wire_slice *sleep);
void ingest_slices_end_sleep(struct ingest_slices *slices, uint64_t end_ns);
void ingest_slices_drop_sleep(struct ingest_slices *slices);

void ingest_slices_free(struct ingest_slices *slices);

#endif
