/* Reads the rings of all CPUs as one sequence of records in time. */
#include <string.h>

#include "client/sampler/perf.h"

static uint64_t word_at(const struct perf *perf, const struct perf_ring *ring, uint64_t position)
{
    uint64_t word;
    memcpy(&word, ring->data + (position & (perf->ring_bytes - 1)), sizeof word);
    return word;
}

static const struct perf_header *header_of(const struct perf *perf, const struct perf_ring *ring)
{
    return (const void *)(ring->data + (ring->tail & (perf->ring_bytes - 1)));
}

static void peek(const struct perf *perf, struct perf_ring *ring)
{
    ring->next_ns = UINT64_MAX;
    if (ring->tail == ring->head)
        return;
    const struct perf_header *header = header_of(perf, ring);
    size_t identity_at = header->type == PERF_IS_SAMPLE
                             ? sizeof *header
                             : header->size - sizeof(struct perf_identity);
    ring->next_ns =
        word_at(perf, ring, ring->tail + identity_at + offsetof(struct perf_identity, time_ns));
}

static void take(struct sampler *sampler, struct perf_ring *ring)
{
    struct perf *perf = sampler->perf;
    const struct perf_header *header = header_of(perf, ring);
    size_t size = header->size;
    size_t before_end = perf->ring_bytes - (ring->tail & (perf->ring_bytes - 1));

    if (size > before_end) {
        memcpy(perf->whole_record, header, before_end);
        memcpy((uint8_t *)perf->whole_record + before_end, ring->data, size - before_end);
        header = (const void *)perf->whole_record;
    }
    perf_handle(sampler, header, ring->cpu, ring->next_ns);
    ring->tail += size;
    /* The kernel reads this line for every record that it writes, so dirty it sparingly. */
    if (ring->tail - ring->control->data_tail >= perf->ring_bytes / 8)
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    peek(perf, ring);
}

/*
 * now_ns is from before the heads are read. So if a thread's record on one CPU is taken, its
 * earlier records on the others are there to be taken first.
 */
void perf_drain(struct sampler *sampler, uint64_t now_ns)
{
    struct perf *perf = sampler->perf;
    struct perf_ring *rings = perf->rings, *end = rings + perf->ring_count;

    sampler->blind = perf->drained_ns < perf->throttled_until_ns;
    perf->drained_ns = now_ns;
    for (struct perf_ring *ring = rings; ring < end; ring++) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        sampler->blind |=
            perf->ring_bytes - (ring->head - ring->tail) < sampler->quality.stack_bytes + 512;
        peek(perf, ring);
    }
    for (;;) {
        struct perf_ring *first = rings;
        uint64_t until_ns = now_ns;
        for (struct perf_ring *ring = rings + 1; ring < end; ring++) {
            until_ns = least(until_ns, most(ring->next_ns, first->next_ns));
            if (ring->next_ns < first->next_ns)
                first = ring;
        }
        if (first->next_ns > now_ns)
            break;
        while (first->next_ns <= until_ns)
            take(sampler, first);
    }
    for (struct perf_ring *ring = rings; ring < end; ring++)
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
