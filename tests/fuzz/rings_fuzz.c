/* Gives the ring reader a shared memory whose header, sites and first ring are the input. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "schema/trace.h"
#include "tests/unit/rings_guest.h"

/* The input opens with this. The rest is both the table of sites and the ring. */
struct opening {
    uint8_t pid, clock, order[2];
    uint8_t early_eighths; /* how much is there at the first drain, in units of 8 bytes */
    uint8_t rings_used;
    int16_t past_the_end; /* of the head */
    uint64_t start_ns, start_ticks;
};

static void on_append(const struct store_record *record)
{
    if (record->duration_ns > clock_ns(CLOCK_MONOTONIC) - record->time_ns)
        abort();
}

static void put(int fd, size_t offset, const void *bytes, size_t size)
{
    if (pwrite(fd, bytes, size, (off_t)offset) != (ssize_t)size)
        abort();
}

#define PUT(fd, field, type, value)                                                                \
    put(fd, offsetof(struct trace_header, field), &(type){value}, sizeof(type))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct trace_record thread = {TRACE_THREAD, sizeof thread, 1, 0};
    struct wire_header record = {.size = sizeof record, .type = TRACE_WIRE_RINGS};
    struct opening opening;
    struct error error;

    if (size < sizeof opening)
        return 0;
    memcpy(&opening, data, sizeof opening);
    data += sizeof opening;
    size -= sizeof opening;

    int fd = memfd_create("rings", MFD_ALLOW_SEALING);
    put(fd, TRACE_RINGS_OFFSET, &thread, sizeof thread);
    put(fd, TRACE_RINGS_OFFSET + sizeof thread, data, size);
    put(fd, TRACE_SITES_OFFSET, data, size);
    put(fd, offsetof(struct trace_header, slots[0].order), opening.order, sizeof opening.order);
    PUT(fd, magic, uint32_t, TRACE_MAGIC);
    PUT(fd, clock, uint32_t, opening.clock);
    PUT(fd, start_ns, uint64_t, opening.start_ns);
    PUT(fd, start_ticks, uint64_t, opening.start_ticks);
    PUT(fd, rings_used, uint32_t, opening.rings_used + 1u);
    PUT(fd, slots[0].head, uint64_t, opening.early_eighths * 8ull);
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);

    guest.target.options = (struct ingest_options){.zone_trigger_ns = 1, .lock_trigger_ns = 1};
    struct rings *rings = rings_new(&guest.target);
    if (rings_accept(rings, opening.pid, &record, dup(fd), &error) < 0)
        abort();
    rings_poll(rings);
    PUT(fd, slots[0].head, uint64_t, (sizeof thread + size) / 8 * 8 + opening.past_the_end);
    rings_poll(rings);
    rings_free(rings);
    close(fd);
    return 0;
}
