/* Sends one thread's time as slices. */
#include "client/ledger/slices.h"

void slices_count_lost(struct slices *slices, unsigned state, uint64_t start_ns, uint64_t ns)
{
    if (!slices->lost_since_ns)
        slices->lost_since_ns = start_ns;
    slices->lost_ns[state] += ns;
}

void slices_put(struct slices *slices, struct wire_slice slice, enum stream_rank rank)
{
    slice.tid = slices->tid;
    if (stream_put(slices->stream, rank, WIRE_SLICE, &slice, sizeof slice, NULL, 0))
        return;
    slices->stream->quality.records_lost++;
    slices_count_lost(slices, slice.state, slice.time_ns, slice.duration_ns);
}

void slices_put_lost(struct slices *slices, enum stream_rank rank)
{
    uint64_t at_ns = slices->lost_since_ns;

    if (!at_ns ||
        !stream_reserve(slices->stream, rank, WIRE_STATE_COUNT * sizeof(struct wire_slice)))
        return;
    for (int state = 0; state < WIRE_STATE_COUNT; state++) {
        struct wire_slice slice = {.time_ns = at_ns,
                                   .duration_ns = slices->lost_ns[state],
                                   .state = (uint8_t)state,
                                   .stack = WIRE_SLICE_LOST};
        if (slice.duration_ns)
            slices_put(slices, slice, rank);
        at_ns += slice.duration_ns;
        slices->lost_ns[state] = 0;
    }
    slices->lost_since_ns = 0;
}
