/* The facts of a sleep, as the log stores them. What they mean is for the model to say. */
#ifndef PROFD_INGEST_SLEEPS_H
#define PROFD_INGEST_SLEEPS_H

#include "daemon/binary/variables.h"
#include "daemon/store/record.h"
#include "daemon/unwind/unwind.h"

/* What a sleeper's stack tells. A zeroed one knows nothing. */
struct ingest_sleep {
    enum call_kind call;
    uint64_t object, operation, expected;
    uint32_t peer;
    struct bytes callers; /* text, if there is any */
};

/* `same_pids` is whether the thread knows processes by the pids that the recording does. */
void ingest_sleep_learn(struct ingest_sleep *sleep, const struct wire_stack *sleeper,
                        const struct unwind_result *unwound, bool same_pids);

/* Adds them to a record. They last until the next sleep is learned. */
void ingest_sleep_describe(const struct ingest_sleep *sleep, struct store_record *record);
void ingest_sleep_free(struct ingest_sleep *sleep);

/* What a WAIT tells. A zeroed one is of no sleep. */
struct ingest_wait {
    struct wire_wait facts;
    char *text, *peer_name;
};

void ingest_wait_describe(const struct ingest_wait *wait, struct store_record *record);
void ingest_wait_free(struct ingest_wait *wait); /* leaves it zeroed */

/* The global variable that a lock or a condition at this address is, or lies in; else NULL. */
char *ingest_variable_name_new(struct variables *variables, struct space *space, uint64_t address);

#endif
