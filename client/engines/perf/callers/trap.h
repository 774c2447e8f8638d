/*
 * Asks whether a thread is inside one system call at the moment of asking. A trap is a pair of
 * breakpoints, on the way in and on the way out, and it fires once. If the way out comes
 * first, the thread was inside, and its stack is still the caller's.
 */
#ifndef PROFD_ENGINES_PERF_CALLERS_TRAP_H
#define PROFD_ENGINES_PERF_CALLERS_TRAP_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "schema/wire.h"

enum {
    TRAP_EVENTS_MAX = 4, /* a processor's debug registers */
};

/* Lasts over many traps of one thread. */
struct trap {
    pid_t tid;
    int ring_fd;
    struct perf_event_mmap_page *control;
    size_t ring_bytes;
    uint32_t stack_bytes;
    int fds[TRAP_EVENTS_MAX];
    size_t fd_count, leaders;
    bool has_records, began_off_cpu;
};

/* With room for so many firings that copy the stack. */
int trap_open(struct trap *trap, pid_t tid, uint32_t stack_bytes, size_t stacks);
void trap_close(struct trap *trap);

/* Each makes it ready to be armed. The second only asks which of the sites is passed at all. */
int trap_set_pair(struct trap *trap, uint64_t site);
int trap_set_exits(struct trap *trap, const uint64_t *sites, size_t count);
void trap_clear(struct trap *trap);

void trap_arm(struct trap *trap);

/*
 * From now on it fires as every so many page faults begin, and with the stack as they end. It fires
 * twice at the beginning, which shows how long a firing takes.
 */
void trap_time_faults(struct trap *trap, uint64_t period);

struct trap_firing {
    struct wire_stack sample;
    const uint8_t *stack;            /* NULL unless it was copied */
    uint64_t entries, exits, cpu_ns; /* since it was armed */
};

/* Takes the next firing, if there is one. `room` has PERF_RECORD_BYTES_MAX bytes. */
bool trap_take(struct trap *trap, void *room, struct trap_firing *firing);

/* The first fault event and the last patch the kernel's code. These two keep it patched. */
void trap_hold_fault_events(int fds[2]);

#endif
