/* The writing end of one thread's ring. It takes no lock and makes no system call. */
#ifndef PROFD_TRACE_RING_H
#define PROFD_TRACE_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "client/os/clock.h"
#include "schema/trace.h"

struct trace_ring {
    struct trace_header *header;
    struct trace_slot *slot;
    uint8_t *chunks;
    uint8_t *chunk; /* the one that holds the head */
    uint64_t head;
    uint64_t limit; /* records that end by this position need no further check */
    bool ticks;
};

enum trace_room {
    TRACE_ROOM_ORDINARY, /* refused, and counted, when the ring is full */
    TRACE_ROOM_RESERVED, /* ends something that was let in, so there is always room */
};

/* Carries on where the ring's last writer stopped. */
void trace_ring_open(struct trace_ring *ring, struct trace_header *header, uint32_t index,
                     uint8_t *chunks);

bool trace_ring_make_room(struct trace_ring *ring, size_t size, enum trace_room room);

static inline size_t trace_record_size(size_t tail_size)
{
    return sizeof(struct trace_record) + (tail_size + WIRE_ALIGN - 1) / WIRE_ALIGN * WIRE_ALIGN;
}

/* A record with room for a tail, or NULL. Nobody sees it before the commit. */
static inline struct trace_record *trace_ring_reserve(struct trace_ring *ring, size_t tail_size,
                                                      enum trace_room room)
{
    size_t size = trace_record_size(tail_size);
    if (__builtin_expect(ring->head + size > ring->limit, 0) &&
        !trace_ring_make_room(ring, size, room))
        return NULL;
    return (struct trace_record *)(ring->chunk + ring->head % TRACE_CHUNK_SIZE);
}

/* Stamps it with the present. The tail may be shorter than what was reserved. */
static inline void trace_ring_commit(struct trace_ring *ring, struct trace_record *record,
                                     enum trace_type type, uint32_t word, size_t tail_size)
{
    size_t size = trace_record_size(tail_size);
    record->type = (uint16_t)type;
    record->size = (uint16_t)size;
    record->word = word;
    record->stamp = __builtin_expect(ring->ticks, 1) ? cpu_ticks() : os_now_ns();
    ring->head += size;
    atomic_store_explicit(&ring->slot->head, ring->head, memory_order_release);
}

/* Writes a record that has no tail. */
static inline bool trace_ring_mark(struct trace_ring *ring, enum trace_type type, uint32_t word,
                                   enum trace_room room)
{
    struct trace_record *record = trace_ring_reserve(ring, 0, room);
    if (record)
        trace_ring_commit(ring, record, type, word, 0);
    return record;
}

/* What follows a record's header: fixed fields, then texts, of which NULL stands for "". */
struct trace_tail {
    const void *fields;
    size_t fields_size;
    const char *texts[4];
    size_t text_count;
    uint32_t word; /* for the header */
};

size_t trace_tail_size(const struct trace_tail *tail);
/* Writes at most size bytes, even if another thread changes a text meanwhile. */
void trace_tail_copy(void *to, size_t size, const struct trace_tail *tail);

bool trace_ring_write(struct trace_ring *ring, enum trace_type type, const struct trace_tail *tail,
                      enum trace_room room);

#endif
