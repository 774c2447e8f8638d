/* The engine that takes no samples. States and sleepers' stacks need none. */
#ifndef PROFD_ENGINES_POLL_H
#define PROFD_ENGINES_POLL_H

#include "client/tasks/sources.h"

extern const struct engine poll_engine;

/* Follows no task either: its connection only holds the recording open. */
extern const struct engine idle_engine;

#endif
