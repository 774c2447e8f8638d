/* Where a thread's GIL is, and who holds it. Async-signal-safe. */
#ifndef PROFD_SCRIPTS_PYTHON_GIL_H
#define PROFD_SCRIPTS_PYTHON_GIL_H

#include "client/scripts/python/layout.h"

struct python_gil {
    uint64_t address;
    uint64_t holder; /* a thread state; 0 while it is free */
};
struct python_gil python_read_gil(const struct python *python, pid_t tid, uint64_t thread_state);

/* The holder, from the GIL's own bytes. */
uint64_t python_gil_holder(const uint8_t *gil);

#endif
