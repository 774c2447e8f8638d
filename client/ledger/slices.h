/* Sends one thread's time as slices, and holds on to what finds no room until there is some. */
#ifndef PROFD_LEDGER_SLICES_H
#define PROFD_LEDGER_SLICES_H

#include "client/stream/stream.h"

struct slices {
    struct stream *stream;
    uint32_t tid;
    uint64_t lost_ns[WIRE_STATE_COUNT], lost_since_ns;
};

void slices_put(struct slices *slices, struct wire_slice slice, enum stream_rank rank);
void slices_count_lost(struct slices *slices, unsigned state, uint64_t start_ns, uint64_t ns);

/* Sends the time that was lost, as such, if there is room now. */
void slices_put_lost(struct slices *slices, enum stream_rank rank);

#endif
