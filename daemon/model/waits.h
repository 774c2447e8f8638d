/* Tells a thread that waits for a lock from one that merely waits. Nothing else decides that. */
#ifndef PROFD_MODEL_WAITS_H
#define PROFD_MODEL_WAITS_H

#include "daemon/model/model.h"

struct waits {
    const struct store_tables *tables;
    struct map by_callers; /* what each text of callers says: a state plus one */
};

/* The state of a SLICE. A sleep that was stored with no facts has the state that it was given. */
uint64_t waits_state(struct waits *waits, const struct store_event *slice);
void waits_free(struct waits *waits);

/* A sleep inside a lock wait that the program reported is Lock, and may lend it its stack. */
void waits_match(struct model_thread *thread);

#endif
