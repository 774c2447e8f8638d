/*
 * The last word of each thread that ends under the timer engine. Its clocks go with it, so polling
 * alone would miss the end of every thread, and the whole of a short one. Safe on any thread.
 */
#ifndef PROFD_SAMPLER_FAREWELLS_H
#define PROFD_SAMPLER_FAREWELLS_H

#include <stdbool.h>
#include <sys/types.h>

#include "schema/wire.h"

struct farewell {
    pid_t tid;
    uint32_t sleeps;
    uint64_t born_ns, time_ns, cpu_ns;
    char name[WIRE_THREAD_NAME_SIZE];
};

/* For the calling thread. Dropped if too many are waiting. */
void farewells_leave(uint64_t born_ns);

/* For the sampler's thread. False if there is none. */
bool farewells_take(struct farewell *farewell);

#endif
