/* Pairs a thread's lock waits with the sleeps inside them. */
#include "daemon/model/loader.h"

/* Looks at the slices from `first` on, and returns the first that a later wait may touch. */
static size_t match(struct model_slices *slices, size_t first, struct model_marker *wait)
{
    uint64_t end_ns = wait->start_ns + wait->duration_ns, longest_ns = 0;
    uint32_t stack = 0;
    size_t at = first;

    for (; at < slices->count && slices->items[at].start_ns < end_ns; at++) {
        struct model_slice *slice = &slices->items[at];
        uint64_t shared_ns =
            model_overlap_ns(slice->start_ns, slice->duration_ns, wait->start_ns, end_ns);
        /* A sleep that mostly lies outside the wait is some other sleep. */
        if (!model_state_is_asleep(slice->state) || shared_ns <= slice->duration_ns / 2)
            continue;
        slice->state = WIRE_STATE_LOCK;
        if (shared_ns > longest_ns) {
            longest_ns = shared_ns;
            stack = slice->stack;
        }
    }
    if (!wait->stack)
        wait->stack = stack;
    return at > first ? at - 1 : first;
}

void waits_match(struct model_thread *thread)
{
    size_t first = 0;
    vec_each (marker, &thread->markers)
        if (marker->kind == MODEL_LOCK_WAIT && !marker->lock.uncontended)
            first = match(&thread->slices, first, marker);
}
