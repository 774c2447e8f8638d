/* Writes and reads the records of a guest's ring. */
#include "client/guest/ring.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "client/cpu/cpu.h"
#include "client/os/arithmetic.h"
#include "client/os/syscall.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; an older one refuses it, and the guest pays */
#endif

enum {
    BYTES_A_CPU = 512 << 10,
    DRAINS_AHEAD = 4, /* pages are made ready for so many drains like the last */
};

_Static_assert(sizeof(struct guest_tick) + WIRE_SAMPLE_STACK_MAX <= GUEST_RECORD_BYTES_MAX,
               "the largest tick must fit");

size_t guest_ring_data_bytes(size_t cpus)
{
    size_t bytes = GUEST_RING_BYTES_MIN;

    while (bytes < least(cpus * BYTES_A_CPU, GUEST_RING_BYTES_MAX))
        bytes *= 2;
    return bytes;
}

void guest_ring_init(struct guest_ring *ring, size_t data_bytes, uint64_t period_ns,
                     uint32_t stack_bytes)
{
    /* Stale stack bytes must not look like a seal. No address or small number has these bits. */
    ring->cookie = 0xa5d3ull << 48 ^ (uintptr_t)ring * 0x9e3779b1u >> 16;
    ring->data_bytes = data_bytes;
    ring->period_ns = period_ns;
    ring->stack_bytes = stack_bytes;
    ring->stack_mark = getauxval(AT_RANDOM);
}

static struct guest_record *record_at(const struct guest_ring *ring, uint64_t data_bytes,
                                      uint64_t position)
{
    return (void *)((char *)ring + GUEST_RING_HEADER_BYTES + (position & (data_bytes - 1)));
}

void *guest_ring_claim(struct guest_ring *ring, enum guest_record_type type, size_t size)
{
    /* Ticks leave room for the records without which they would have no thread. */
    uint64_t room = type == GUEST_TICK ? ring->data_bytes / 4 * 3 : ring->data_bytes;
    uint64_t head;

    size = WIRE_ALIGNED(size);
    do {
        uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
        head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);
        if (head + size - tail > room) {
            __atomic_fetch_add(type == GUEST_TICK ? &ring->ticks_lost : &ring->records_lost, 1,
                               __ATOMIC_RELAXED);
            return NULL;
        }
    } while (!__atomic_compare_exchange_n(&ring->head, &head, head + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    struct guest_record *record = record_at(ring, ring->data_bytes, head);
    /* On the first lap, a read maps many of the pages that are ready, and a write only one. */
    for (uint64_t at = -head % CPU_PAGE_MIN; at < size && head < ring->data_bytes;
         at += CPU_PAGE_MIN)
        (void)((const volatile char *)record)[at];
    __atomic_store_n(&record->seal, ~(head ^ ring->cookie), __ATOMIC_RELAXED);
    record->size = (uint32_t)size;
    record->type = type;
    return record;
}

void guest_ring_commit(struct guest_record *record)
{
    __atomic_store_n(&record->seal, ~__atomic_load_n(&record->seal, __ATOMIC_RELAXED),
                     __ATOMIC_RELEASE);
}

/* Makes the pages that the guest will want next, which would cost it far more than a tick. */
static void make_pages_ready(const struct guest_reader *reader, uint64_t head)
{
    uint64_t end = least(head + DRAINS_AHEAD * excess(head, reader->tail), reader->data_bytes);
    uint64_t start = (GUEST_RING_HEADER_BYTES + head) & -getauxval(AT_PAGESZ);

    if (end > head + CPU_PAGE_MIN)
        OS_SYSCALL(SYS_madvise, (char *)reader->ring + start, GUEST_RING_HEADER_BYTES + end - start,
                   MADV_POPULATE_WRITE);
}

void guest_ring_drain(struct guest_reader *reader, guest_visitor *visit, void *context)
{
    struct guest_ring *ring = reader->ring;
    uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);

    head = least(head, reader->tail + reader->data_bytes);
    make_pages_ready(reader, head);
    while (reader->tail < head) {
        const struct guest_record *record = record_at(ring, reader->data_bytes, reader->tail);
        if (__atomic_load_n(&record->seal, __ATOMIC_ACQUIRE) != (reader->tail ^ ring->cookie))
            break;
        struct guest_record header = *(const volatile struct guest_record *)record;
        if (header.size < sizeof header || header.size > GUEST_RECORD_BYTES_MAX ||
            header.size % WIRE_ALIGN)
            break;
        visit(context, &header, record);
        reader->tail += header.size;
    }
    __atomic_store_n(&ring->tail, reader->tail, __ATOMIC_RELEASE);
}
