/* Encodes a stack as patches to a mirror that both ends of the connection keep. */
#include <string.h>

#include "client/cpu/cpu.h"
#include "client/stream/stream.h"

/*
 * A thread's stacks land in one slot, at their address within 64 KiB, so a frame that has not
 * changed is found where it was. Threads that share a slot cost bytes, never correctness.
 */
enum {
    BLOCK = 64,
    SLOT_SIZE = 64 << 10,
    SLOTS = 16,
    PREFETCH_BYTES = 1024,
};

_Static_assert((SLOTS * SLOT_SIZE) + WIRE_STACK_MAX <= WIRE_MIRROR_SIZE, "the slots must fit");

static uint8_t *put_patch(uint8_t *out, uint8_t *mirror, const uint8_t *stack, size_t from,
                          size_t to)
{
    struct wire_patch patch = {(uint32_t)from, (uint32_t)(to - from)};
    size_t padded = WIRE_ALIGNED(to - from);

    memcpy(out, &patch, sizeof patch);
    out += sizeof patch;
    memcpy(out, stack + from, patch.size);
    memset(out + patch.size, 0, padded - patch.size);
    memcpy(mirror + from, out, patch.size);
    return out + padded;
}

/* The C library's memcmp is too general for a call every 64 bytes. */
static bool block_differs(const uint8_t *a, const uint8_t *b)
{
    uint64_t difference = 0;

    /* A perf ring is in the cache of the CPU that wrote it, and takes long to fetch. */
    __builtin_prefetch(a + PREFETCH_BYTES);
#pragma GCC unroll 8
    for (size_t at = 0; at < BLOCK; at += sizeof difference) {
        uint64_t x, y;
        memcpy(&x, a + at, sizeof x);
        memcpy(&y, b + at, sizeof y);
        difference |= x ^ y;
    }
    return difference;
}

static uint8_t *put_patches(uint8_t *out, uint8_t *mirror, const uint8_t *stack, size_t size)
{
    size_t at = 0;

    while (at + BLOCK <= size) {
        size_t from = at;
        while (at + BLOCK <= size && block_differs(stack + at, mirror + at))
            at += BLOCK;
        if (at > from)
            out = put_patch(out, mirror, stack, from, at);
        if (at + BLOCK <= size)
            at += BLOCK;
    }
    if (at < size && memcmp(stack + at, mirror + at, size - at) != 0)
        out = put_patch(out, mirror, stack, at, size);
    return out;
}

bool stream_put_stack(struct stream *stream, const struct wire_stack *sample, const uint8_t *stack,
                      const struct stream_stack_extras *extras)
{
    uint64_t sp = sample->registers[CPU_SP];
    size_t kernel_size = sample->kernel_frames * sizeof(uint64_t);
    const struct wire_section *script = extras ? extras->script : NULL;
    size_t fixed_size = sizeof *sample + (script ? sizeof *script + script->size : 0);
    /* Each patch but the last two is followed by a block that it saves. */
    size_t most = fixed_size + kernel_size + sample->stack_bytes + BLOCK;
    struct wire_stack *record = stream_reserve(stream, STREAM_DROPPABLE, most);
    if (!record)
        return false;

    uint8_t *tail = (uint8_t *)record + fixed_size;
    *record = *sample;
    record->mirror_offset = sample->tid % SLOTS * SLOT_SIZE + (uint32_t)(sp % SLOT_SIZE);
    if (script) {
        record->sections_offset = sizeof *record;
        memcpy(record + 1, script, fixed_size - sizeof *record);
    }
    if (extras && kernel_size)
        memcpy(tail, extras->kernel_frames, kernel_size);
    uint8_t *end = put_patches(tail + kernel_size, stream->mirror + record->mirror_offset, stack,
                               sample->stack_bytes);
    stream_commit(stream, WIRE_STACK, fixed_size, (size_t)(end - tail));
    return true;
}
