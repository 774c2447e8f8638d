/* Walks the frames of one CPython thread. Async-signal-safe. */
#ifndef PROFD_SCRIPTS_PYTHON_FRAMES_H
#define PROFD_SCRIPTS_PYTHON_FRAMES_H

#include "client/scripts/hash.h"
#include "client/scripts/memory.h"
#include "client/scripts/python/layout.h"
#include "schema/wire.h"

enum {
    PYTHON_CODE_SETS = 512
};

struct python_frame {
    uint64_t address, previous, code, globals;
    uint64_t instruction; /* an address; in 3.10, an index */
    uint64_t anchor;      /* as in profd_frame */
    bool is_generator;
    bool is_late; /* it, or what led to it, was in none of the copies */
};

struct python_stack {
    size_t count;
    bool is_cut;
    struct python_frame frames[WIRE_SCRIPT_FRAMES_MAX]; /* leaf first */
};

struct python_workspace {
    struct python_stack stack;
    struct script_memory memory;
    uint32_t unconfirmed_walks;
    struct python_code {
        uint64_t key, number, since_ns, trusted_until_ns;
        uint32_t bytes, first_traceable_byte;
    } codes[PYTHON_CODE_SETS][SCRIPT_CACHE_WAYS];
};

/* False if the links do not hold together, as in the middle of a call. */
bool python_walk(const struct python_layout *layout, struct script_memory *memory,
                 uint64_t thread_state, bool wants_anchors, struct python_stack *stack);

#endif
