/* The perf engine: events on every thread, and one ring for each CPU that they all write to. */
#ifndef PROFD_ENGINES_PERF_H
#define PROFD_ENGINES_PERF_H

#include "client/tasks/sources.h"

extern const struct engine perf_engine;

#endif
