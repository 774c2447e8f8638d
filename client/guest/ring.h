/*
 * The memory through which the threads of one process reach its sampler. Any of them writes, in a
 * signal handler too. Both ends come from one installation, so the layout may change.
 */
#ifndef PROFD_GUEST_RING_H
#define PROFD_GUEST_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "schema/wire.h"

enum {
    GUEST_RING_BYTES_MIN = 256 << 10,
    GUEST_RING_BYTES_MAX = 16 << 20,
    GUEST_RING_HEADER_BYTES = 4096,
    GUEST_RECORD_BYTES_MAX = 64 << 10,
};

/* Why the guest takes no ticks. */
enum guest_absence {
    GUEST_PRESENT,
    GUEST_LEFT_FOR_FILTER,
    GUEST_LEFT_FOR_SIGNALS,
    GUEST_LEFT_FOR_MEMORY,
};

struct guest_ring {
    /* Set by the guest, before anyone else has the ring. */
    uint64_t cookie, data_bytes, period_ns;
    uint64_t stack_mark; /* an address just above the first frame, which changes with each exec */
    uint64_t introduced_ns;   /* when it was about to be handed over */
    uint64_t event_period_ns; /* 0 if threads that run scripts may have no perf event */
    bool reads_scripts;
    uint32_t pid, parent_pid;
    char name[WIRE_THREAD_NAME_SIZE];

    /* The sampler's. */
    _Alignas(64) uint64_t tail;
    uint64_t script_epoch; /* as in script_workspace */
    uint32_t stack_bytes;
    bool is_closed;
    bool is_filtered; /* a seccomp filter has appeared, so the guest must make no system call */

    /* The guest's. */
    _Alignas(64) uint64_t head;
    uint32_t ticks_lost, records_lost;
    uint32_t absence;
};

enum guest_record_type {
    GUEST_TICK = 1,
    GUEST_THREAD_BEGIN,
    GUEST_THREAD_END,
    GUEST_UNLOAD,   /* another library may now take a library's address */
    GUEST_FUNCTION, /* followed by a wire_script_function and its tail */
    GUEST_MAPS,
};

struct guest_record {
    uint64_t seal; /* written last: its position, mixed with the cookie */
    uint32_t size;
    uint32_t type;
    uint64_t time_ns;
    uint32_t tid;       /* in the guest's pid namespace */
    uint32_t is_coarse; /* of a tick: its time is that of the kernel's last one */
};

/* Followed by the section of a script, if any, and by the stack. */
struct guest_tick {
    struct guest_record record;
    uint32_t periods; /* of CPU time, since the thread's last tick */
    uint32_t place;   /* enum cpu_place */
    uint32_t script_bytes, stack_bytes;
    uint64_t registers[WIRE_REGISTERS];
};

struct guest_thread_end {
    struct guest_record record;
    uint64_t cpu_ns, sleeps;
    char name[WIRE_THREAD_NAME_SIZE];
};

/* Followed by /proc/PID/maps, as far as a record holds it: some 600 lines. */
struct guest_maps {
    struct guest_record record;
    uint64_t text_bytes;
};

/* A record never wraps: one that starts near the end runs on into the room after it. */
static inline size_t guest_ring_size(size_t data_bytes)
{
    return GUEST_RING_HEADER_BYTES + data_bytes + GUEST_RECORD_BYTES_MAX;
}

static inline bool guest_ring_has_size(uint64_t data_bytes)
{
    return data_bytes >= GUEST_RING_BYTES_MIN && data_bytes <= GUEST_RING_BYTES_MAX &&
           !(data_bytes & (data_bytes - 1));
}

/* Enough for a tenth of a second of ticks on all CPUs. */
size_t guest_ring_data_bytes(size_t cpus);

/* Takes zeroed memory. */
void guest_ring_init(struct guest_ring *ring, size_t data_bytes, uint64_t period_ns,
                     uint32_t stack_bytes);

/* Room for a record, with its size and type set; or NULL, and the loss is counted. */
void *guest_ring_claim(struct guest_ring *ring, enum guest_record_type type, size_t size);
void guest_ring_commit(struct guest_record *record);

/* The sampler's end. It believes nothing that the host could have overwritten. */
struct guest_reader {
    struct guest_ring *ring;
    uint64_t data_bytes, tail;
};

/* `header` is a checked copy of the start of `record`. */
typedef void guest_visitor(void *context, const struct guest_record *header, const void *record);
void guest_ring_drain(struct guest_reader *reader, guest_visitor *visit, void *context);

#endif
