/* The list of engines. */
#include "client/engines/engines.h"

#include "client/engines/pause/pause.h"
#include "client/engines/perf/perf.h"
#include "client/engines/poll/poll.h"
#include "client/engines/timer/timer.h"

const struct engine *engines_find(const struct sampler_target *target)
{
    switch (target->engine) {
    case WIRE_ENGINE_PERF:
        return &perf_engine;
    case WIRE_ENGINE_TIMER:
        return target->inside ? &timer_inside_engine : &timer_outside_engine;
    case WIRE_ENGINE_PAUSE:
        return &pause_engine;
    case WIRE_ENGINE_POLL:
        return &poll_engine;
    default:
        return &idle_engine;
    }
}
