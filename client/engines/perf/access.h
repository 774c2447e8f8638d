/* Whether this user may have perf events, and what would allow them. */
#ifndef PROFD_ENGINES_PERF_ACCESS_H
#define PROFD_ENGINES_PERF_ACCESS_H

#include "client/tasks/target.h"

/* 0 if this user may open them on the process, with the kernel's time or without. */
int perf_access_probe(pid_t pid, bool with_kernel);

/* The cause and the fix, for a failure of the probe or of the engine. */
void perf_access_explain(int status, char message[SAMPLER_MESSAGE_SIZE]);

#endif
