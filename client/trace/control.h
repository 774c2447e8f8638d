/* The block that says where the hooks' events go. Each copy of the library has its own. */
#ifndef PROFD_TRACE_CONTROL_H
#define PROFD_TRACE_CONTROL_H

#include <stdbool.h>

#include "client/trace/trace.h"

/* An ELF note of this name and type holds the distance from its contents to the block. */
#define TRACE_NOTE_NAME "profd"
#define TRACE_NOTE_TYPE 1

enum {
    /* In a target's flags: the daemon no longer has the rings, so hand over new ones. */
    TRACE_TARGET_RENEW = 1 << 30,
};

enum trace_gate_bit {
    TRACE_GATE_RECORDING = 1 << 0,
    TRACE_GATE_BACK_ENDS = 1 << 8,
};

/* Other releases write this from outside, so its layout is fixed. */
struct trace_control {
    uint32_t gate;       /* from outside, only its low byte is written */
    uint32_t generation; /* never 0; odd while the target is being written */
    uint64_t skipped;    /* the address of TRACE_THREADS_MAX tids that are left out, or 0 */
    struct trace_target target;
};

enum trace_counting {
    TRACE_COUNTING_ASKED,
    TRACE_COUNTING_OFF,
    TRACE_COUNTING_ALL,
};

/* From the environment, when the library is loaded. */
struct trace_settings {
    bool locks, every_acquire;
    bool monotonic;
    enum trace_counting counting;
};

extern __attribute__((visibility("hidden"))) struct trace_control trace_control;
extern __attribute__((visibility("hidden"))) struct trace_settings trace_settings;

static inline uint32_t trace_gate(void)
{
    return __atomic_load_n(&trace_control.gate, __ATOMIC_RELAXED);
}

static inline uint32_t trace_generation(void)
{
    return __atomic_load_n(&trace_control.generation, __ATOMIC_RELAXED);
}

/* A target with no recording turns the hooks off. */
void trace_control_write(const struct trace_target *target);

/* Returns the target's generation, or 0 if it is being written. */
uint32_t trace_control_read(struct trace_target *target);

/* Turns the hooks off, unless a newer target has come. */
void trace_control_close(uint32_t generation);

#endif
