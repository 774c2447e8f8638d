/* Sends the time in a ledger as slices, and keeps count of what finds no room. */
#include "client/sampler/state.h"

void slices_count_lost(struct ledger *ledger, unsigned state, uint64_t start_ns, uint64_t ns)
{
    if (!ledger->lost_since_ns)
        ledger->lost_since_ns = start_ns;
    ledger->lost_ns[state] += ns;
}

void slices_put(struct sampler *sampler, struct thread *thread, struct wire_slice slice,
                enum stream_rank rank)
{
    slice.tid = (uint32_t)thread->tid;
    if (stream_put(&sampler->stream, rank, WIRE_SLICE, &slice, sizeof slice, NULL, 0))
        return;
    sampler->quality.records_lost++;
    slices_count_lost(&thread->ledger, slice.state, slice.time_ns, slice.duration_ns);
}

void slices_put_sum(struct sampler *sampler, struct thread *thread, uint64_t *sum_ns,
                    uint64_t at_least_ns, enum wire_state state, enum wire_slice_stack stack)
{
    if (!*sum_ns || *sum_ns < at_least_ns)
        return;
    slices_put(sampler, thread,
               (struct wire_slice){
                   .time_ns = most(excess(thread->ledger.cursor_ns, *sum_ns), thread->start_ns),
                   .duration_ns = *sum_ns,
                   .state = (uint8_t)state,
                   .stack = (uint8_t)stack},
               STREAM_DROPPABLE);
    *sum_ns = 0;
}

void slices_put_sums(struct sampler *sampler, struct thread *thread, uint64_t at_least_ns)
{
    struct ledger *ledger = &thread->ledger;
    slices_put_sum(sampler, thread, &ledger->preempted_ns, at_least_ns, WIRE_STATE_PREEMPTED,
                   ledger->run_has_sample ? WIRE_SLICE_LAST_SAMPLE : WIRE_SLICE_NOT_SAMPLED);
    slices_put_sum(sampler, thread, &ledger->missed_ns, at_least_ns, WIRE_STATE_IDLE,
                   WIRE_SLICE_NOT_SAMPLED);
    slices_put_sum(sampler, thread, &ledger->kernel_ns, at_least_ns, WIRE_STATE_KERNEL,
                   WIRE_SLICE_KERNEL);
}

void slices_put_lost(struct sampler *sampler, struct thread *thread, enum stream_rank rank)
{
    struct ledger *ledger = &thread->ledger;
    uint64_t at_ns = ledger->lost_since_ns;

    if (!at_ns ||
        !stream_reserve(&sampler->stream, rank, WIRE_STATE_COUNT * sizeof(struct wire_slice)))
        return;
    for (int state = 0; state < WIRE_STATE_COUNT; state++) {
        struct wire_slice slice = {.time_ns = at_ns,
                                   .duration_ns = ledger->lost_ns[state],
                                   .state = (uint8_t)state,
                                   .stack = WIRE_SLICE_LOST};
        if (slice.duration_ns)
            slices_put(sampler, thread, slice, rank);
        at_ns += slice.duration_ns;
        ledger->lost_ns[state] = 0;
    }
    ledger->lost_since_ns = 0;
}
