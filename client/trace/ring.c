/* Moves a ring on from chunk to chunk, and writes records that have a tail. */
#include "client/trace/ring.h"

#include <string.h>

/* The rest is for the ends of open zones, their readings, and the chunk being read. */
#define ORDINARY_BYTES (TRACE_RING_SIZE - 4 * TRACE_CHUNK_SIZE)

static uint8_t *order_at(struct trace_ring *ring, uint64_t position)
{
    return &ring->slot->order[position / TRACE_CHUNK_SIZE % TRACE_CHUNKS];
}

void trace_ring_open(struct trace_ring *ring, struct trace_header *header, uint32_t index,
                     uint8_t *chunks)
{
    *ring = (struct trace_ring){
        .header = header,
        .slot = &header->slots[index],
        .head = header->slots[index].head,
        .ticks = header->clock == TRACE_CLOCK_TICKS,
    };
    ring->chunks = chunks;
    ring->chunk = chunks + (size_t)*order_at(ring, ring->head) * TRACE_CHUNK_SIZE;
}

/* Always the lowest free one, so that a ring takes only as much memory as its longest backlog. */
static void enter_chunk(struct trace_ring *ring, uint64_t tail)
{
    bool taken[TRACE_CHUNKS] = {0};
    size_t chunk = 0;

    for (uint64_t at = tail - tail % TRACE_CHUNK_SIZE; at < ring->head; at += TRACE_CHUNK_SIZE)
        taken[*order_at(ring, at)] = true;
    while (chunk < TRACE_CHUNKS - 1 && taken[chunk])
        chunk++;
    *order_at(ring, ring->head) = (uint8_t)chunk;
    ring->chunk = ring->chunks + chunk * TRACE_CHUNK_SIZE;
}

bool trace_ring_make_room(struct trace_ring *ring, size_t size, enum trace_room room)
{
    uint64_t tail = atomic_load_explicit(&ring->slot->tail, memory_order_acquire);
    size_t offset = ring->head % TRACE_CHUNK_SIZE;

    if (room == TRACE_ROOM_ORDINARY && ring->head + size > tail + ORDINARY_BYTES) {
        ring->header->lost++;
        return false;
    }
    if (offset + size > TRACE_CHUNK_SIZE) {
        memset(ring->chunk + offset, TRACE_PAD, WIRE_ALIGN);
        ring->head += TRACE_CHUNK_SIZE - offset;
        offset = 0;
    }
    if (offset == 0)
        enter_chunk(ring, tail);
    ring->limit = ring->head - offset + TRACE_CHUNK_SIZE;
    if (ring->limit > tail + ORDINARY_BYTES)
        ring->limit = tail + ORDINARY_BYTES;
    return true;
}

/* A text that is too long is cut between characters. */
static size_t text_length(const char *text)
{
    size_t length = text ? strnlen(text, TRACE_TEXT_MAX) : 0;
    if (length < TRACE_TEXT_MAX)
        return length;
    for (length--; length > TRACE_TEXT_MAX - 4 && (text[length] & 0xc0) == 0x80; length--)
        continue;
    return length;
}

size_t trace_tail_size(const struct trace_tail *tail)
{
    size_t size = tail->fields_size;
    for (size_t i = 0; i < tail->text_count; i++)
        size += text_length(tail->texts[i]) + 1;
    return size;
}

void trace_tail_copy(void *to, size_t size, const struct trace_tail *tail)
{
    char *at = to, *end = at + size;

    if (tail->fields_size)
        at = mempcpy(at, tail->fields, tail->fields_size);
    for (size_t i = 0; i < tail->text_count && at < end; i++) {
        size_t length = text_length(tail->texts[i]), room = (size_t)(end - at) - 1;
        if (length)
            at = mempcpy(at, tail->texts[i], length < room ? length : room);
        *at++ = '\0';
    }
}

bool trace_ring_write(struct trace_ring *ring, enum trace_type type, const struct trace_tail *tail,
                      enum trace_room room)
{
    size_t size = trace_tail_size(tail);
    struct trace_record *record = trace_ring_reserve(ring, size, room);
    if (!record)
        return false;
    trace_tail_copy(record + 1, size, tail);
    trace_ring_commit(ring, record, type, tail->word, size);
    return true;
}
