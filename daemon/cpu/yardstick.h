/* A fixed amount of work, by which to tell how fast this CPU is running. */
#ifndef PROFD_CPU_YARDSTICK_H
#define PROFD_CPU_YARDSTICK_H

#include <stdint.h>

/* At least one round, each of a few nanoseconds. */
void yardstick_run(uint64_t rounds);

#endif
