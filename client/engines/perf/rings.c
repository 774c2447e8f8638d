/* One perf ring for each CPU, all read as one sequence of records in time. */
#include "client/engines/perf/rings.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/perf_event.h"
#include "client/os/syscall.h"

void perf_rings_close(struct perf_rings *rings)
{
    for (; rings->count; rings->count--) {
        struct perf_ring *ring = &rings->items[rings->count - 1];
        munmap(ring->control, rings->ring_bytes + (size_t)getpagesize());
        os_close_fd(ring->fd);
    }
}

/* Each ring belongs to an idle event on our own thread, so that it outlives any of the target's. */
static int open_ring(struct perf_rings *rings, int cpu)
{
    /* Nobody waits on a ring, so the target is spared the interrupts that would wake them. */
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC,
                                         .watermark = 1,
                                         .wakeup_watermark = (uint32_t)rings->ring_bytes};
    size_t page = (size_t)getpagesize();
    int fd = os_perf_event_open(&attributes, 0, cpu, -1);

    if (fd < 0)
        return fd == -ENODEV ? 0 : fd;
    uint8_t *memory =
        mmap(NULL, rings->ring_bytes + page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        os_close_fd(fd);
        return -ENOBUFS;
    }
    rings->items[rings->count++] =
        (struct perf_ring){.cpu = cpu, .fd = fd, .control = (void *)memory, .data = memory + page};
    return 0;
}

int perf_rings_open(struct perf_rings *rings, size_t ring_bytes)
{
    uint16_t cpus[OS_CPUS_MAX];
    size_t cpu_count = os_online_cpus(cpus);

    rings->clock_offset_ns = os_clock_offset_ns(getpid(), 0);
    for (rings->ring_bytes = ring_bytes;; rings->ring_bytes /= 2) {
        int status = 0;
        for (size_t i = 0; status == 0 && i < cpu_count; i++)
            status = open_ring(rings, cpus[i]);
        if (status != -ENOBUFS || rings->ring_bytes == PERF_RING_BYTES_MIN)
            return status == 0 && !rings->count ? -ENODEV : status;
        perf_rings_close(rings);
    }
}

static const void *bytes_at(const struct perf_rings *rings, const struct perf_ring *ring,
                            uint64_t position)
{
    return ring->data + (position & (rings->ring_bytes - 1));
}

static void peek(const struct perf_rings *rings, struct perf_ring *ring)
{
    ring->next_ns = UINT64_MAX;
    if (ring->tail == ring->head)
        return;
    const struct perf_event_header *header = bytes_at(rings, ring, ring->tail);
    size_t identity_at = header->type == PERF_RECORD_SAMPLE
                             ? sizeof *header
                             : header->size - sizeof(struct perf_identity);
    const uint64_t *time_ns =
        bytes_at(rings, ring, ring->tail + identity_at + offsetof(struct perf_identity, time_ns));
    ring->next_ns = *time_ns + (uint64_t)rings->clock_offset_ns;
}

size_t perf_rings_look(struct perf_rings *rings)
{
    size_t room = rings->ring_bytes;

    for (struct perf_ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        room = least(room, rings->ring_bytes - (ring->head - ring->tail));
        peek(rings, ring);
    }
    return room;
}

static void take(struct perf_rings *rings, struct perf_ring *ring, perf_rings_visitor *visit,
                 void *context)
{
    const struct perf_event_header *header = bytes_at(rings, ring, ring->tail);
    size_t size = header->size;
    size_t before_end = rings->ring_bytes - (ring->tail & (rings->ring_bytes - 1));

    if (size > before_end) {
        memcpy(rings->whole_record, header, before_end);
        memcpy((uint8_t *)rings->whole_record + before_end, ring->data, size - before_end);
        header = (const void *)rings->whole_record;
    }
    visit(context, header, (uint32_t)(ring - rings->items), ring->next_ns);
    ring->tail += size;
    /* The kernel reads this line for every record that it writes, so dirty it sparingly. */
    if (ring->tail - ring->control->data_tail >= rings->ring_bytes / 8)
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    peek(rings, ring);
}

void perf_rings_drain(struct perf_rings *rings, uint64_t now_ns, perf_rings_visitor *visit,
                      void *context)
{
    struct perf_ring *items = rings->items, *end = items + rings->count;

    for (;;) {
        struct perf_ring *first = items;
        uint64_t until_ns = now_ns;
        for (struct perf_ring *ring = items + 1; ring < end; ring++) {
            until_ns = least(until_ns, most(ring->next_ns, first->next_ns));
            if (ring->next_ns < first->next_ns)
                first = ring;
        }
        if (first->next_ns > now_ns)
            break;
        while (first->next_ns <= until_ns)
            take(rings, first, visit, context);
    }
    for (struct perf_ring *ring = items; ring < end; ring++)
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
