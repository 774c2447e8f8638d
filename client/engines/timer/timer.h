/* The timer engine: a guest in each process takes a sample on each tick of a thread's CPU clock. */
#ifndef PROFD_ENGINES_TIMER_H
#define PROFD_ENGINES_TIMER_H

#include "client/guest/handover.h"
#include "client/tasks/sources.h"

extern const struct engine timer_inside_engine, timer_outside_engine;

/* What the guests must be told, to find the engine outside. On failure, `message` has the cause. */
int timer_invite(const struct sampler_settings *settings, struct guest_invitation *invitation,
                 char message[SAMPLER_MESSAGE_SIZE]);

#endif
