/* The short connections over which rings and skipped threads reach the daemon. */
#ifndef PROFD_TRACE_HANDOVER_H
#define PROFD_TRACE_HANDOVER_H

#include "client/trace/trace.h"

/* Both are async-signal-safe, never block, and return 0 or a negative errno. */
int trace_hand_over_memory(const struct trace_target *target, uint16_t type, int memory);

/* Passes over tids that are 0. pid is 0 for this process. */
int trace_hand_over_skipped(const struct trace_target *target, pid_t pid, const uint32_t *tids,
                            size_t count);

#endif
