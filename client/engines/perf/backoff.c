/* Backs off soon, unless calm has earned a burst, and comes back only after a calm second. */
#include "client/engines/perf/backoff.h"

#include "client/os/arithmetic.h"
#include "client/os/clock.h"

#define CALM_NS OS_SECOND

enum {
    SWITCHES_TO_BACK_OFF = 2000,
    CREDIT_MAX = 20000,
};

bool backoff_judge(struct backoff *backoff, struct backoff_reading now)
{
    uint64_t switches = now.switches - backoff->since.switches;
    uint64_t allowed =
        (now.cpu_ns - backoff->since.cpu_ns) / (OS_SECOND / BACKOFF_SWITCHES_A_CPU_SECOND);
    bool was_on = backoff->is_on;

    if (was_on ? now.time_ns < backoff->since.time_ns + CALM_NS
               : switches > allowed && switches < SWITCHES_TO_BACK_OFF + backoff->credit)
        return false;
    /* One limit serves both ways without flapping, since following a turn lengthens it. */
    backoff->is_on = switches > (was_on ? most(allowed, SWITCHES_TO_BACK_OFF) : allowed);
    if (!was_on)
        backoff->is_by_handoffs = 2 * (now.handoffs - backoff->since.handoffs) > switches;
    backoff->credit = was_on ? 0 : least(backoff->credit + excess(allowed, switches), CREDIT_MAX);
    backoff->since = now;
    return backoff->is_on != was_on;
}
