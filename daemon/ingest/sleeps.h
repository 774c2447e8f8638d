/* The facts of a sleep, as the log stores them. What they mean is for the model to say. */
#ifndef PROFD_INGEST_SLEEPS_H
#define PROFD_INGEST_SLEEPS_H

#include "daemon/base/bytes.h"
#include "daemon/store/record.h"
#include "daemon/unwind/unwind.h"

/* A zeroed one knows nothing. */
struct ingest_sleep {
    enum store_call call;
    uint64_t object, operation, expected;
    uint32_t peer;
    struct bytes callers; /* text, if there is any */
};

/* `same_pids` is whether the thread knows processes by the pids that the recording does. */
void ingest_sleep_learn(struct ingest_sleep *sleep, const struct wire_stack *sleeper,
                        const struct unwind_result *unwound, bool same_pids);

/* Adds them to a SLICE. They last until the next sleep is learned. */
void ingest_sleep_describe(const struct ingest_sleep *sleep, struct store_record *slice);

void ingest_sleep_free(struct ingest_sleep *sleep);

#endif
