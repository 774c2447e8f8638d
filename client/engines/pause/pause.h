/* The pause engine: stops a running thread with ptrace while it copies its stack. */
#ifndef PROFD_ENGINES_PAUSE_H
#define PROFD_ENGINES_PAUSE_H

#include "client/tasks/sources.h"

extern const struct engine pause_engine;

#endif
