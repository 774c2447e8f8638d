/* Keeps some work to a share of a CPU, once it has used up what it starts with. */
#ifndef PROFD_WAITS_BUDGET_H
#define PROFD_WAITS_BUDGET_H

#include <stdbool.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"

struct budget {
    uint64_t share;    /* one part in so many */
    uint64_t burst_ns; /* of CPU time */
    uint64_t paid_until_ns;
};

static inline bool budget_allows(const struct budget *budget, uint64_t now_ns)
{
    return budget->paid_until_ns < now_ns + budget->burst_ns * budget->share;
}

/* For work that can wait, and so leaves half of the burst to work that cannot. */
static inline bool budget_is_ample(const struct budget *budget, uint64_t now_ns)
{
    return budget->paid_until_ns < now_ns + budget->burst_ns * budget->share / 2;
}

static inline void budget_charge(struct budget *budget, uint64_t now_ns, uint64_t cpu_ns)
{
    budget->paid_until_ns = most(budget->paid_until_ns, now_ns) + cpu_ns * budget->share;
}

/* Not the wall clock, or one preemption would spend it all. */
static inline uint64_t budget_clock_ns(void)
{
    return os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif
