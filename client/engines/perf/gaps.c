/* Tells time in the kernel from samples that the kernel failed to take. */
#include "client/engines/perf/gaps.h"

#include "client/engines/perf/records.h"

/* System time is itself sampled, at the tick, so only this much of it can be judged. */
#define ENOUGH_GAPS_NS (100 * OS_MS)
#define ENOUGH_CPU_NS (300 * OS_MS)

enum {
    GAPS_OVER_SYSTEM_MAX = 4,
    CPU_OVER_SYSTEM_TO_TRUST = 10,
};

bool perf_gaps_check(struct thread *thread)
{
    struct perf_thread *own = thread->engine_data;
    uint64_t cpu_ns = excess(ledger_cpu_ns(thread->ledger), own->checked.cpu_ns);
    uint64_t gaps_ns = excess(ledger_kernel_gaps_ns(thread->ledger), own->checked.gaps_ns);
    struct os_task_stat stat;

    if (own->gaps_are_divided)
        ledger_divide_gaps(thread->ledger, 0);
    own->gaps_are_divided = false;
    if ((own->gaps_are_doubted ? cpu_ns < ENOUGH_CPU_NS : gaps_ns < ENOUGH_GAPS_NS) ||
        os_task_stat(thread->process->pid, thread->tid, &stat) < 0)
        return false;
    uint64_t system_ns = excess(os_clock_ticks_ns(stat.system_ticks), own->checked.system_ns);
    own->checked.cpu_ns += cpu_ns;
    own->checked.gaps_ns += gaps_ns;
    own->checked.system_ns += system_ns;
    own->gaps_are_doubted = own->gaps_are_doubted ? system_ns * CPU_OVER_SYSTEM_TO_TRUST < cpu_ns
                                                  : system_ns * GAPS_OVER_SYSTEM_MAX < gaps_ns;
    ledger_trust_gaps(thread->ledger, !own->gaps_are_doubted);
    return own->gaps_are_doubted;
}

void perf_gaps_divide(struct thread *thread)
{
    struct perf_thread *own = thread->engine_data;
    uint64_t gaps_ns = ledger_kernel_gaps_ns(thread->ledger);
    struct os_task_stat stat;

    if (os_task_stat(thread->process->pid, thread->tid, &stat) < 0)
        return;
    uint64_t system_ns = os_clock_ticks_ns(stat.system_ticks);
    if (!own->gaps_are_divided) {
        own->checked.cpu_ns = ledger_cpu_ns(thread->ledger);
        own->checked.gaps_ns = gaps_ns;
        own->checked.system_ns = system_ns;
        own->checked.user_gaps_ns = ledger_user_gaps_ns(thread->ledger);
    }
    own->gaps_are_divided = true;
    gaps_ns -= own->checked.gaps_ns;
    if (gaps_ns < ENOUGH_GAPS_NS)
        return;
    float due_ns = (float)excess(gaps_ns, system_ns - own->checked.system_ns);
    float given_ns = (float)(ledger_user_gaps_ns(thread->ledger) - own->checked.user_gaps_ns);
    /* The gaps to come also make up for those that were divided wrongly. */
    float share = due_ns / (float)gaps_ns + (due_ns - given_ns) / (float)(2 * ENOUGH_GAPS_NS);
    ledger_divide_gaps(thread->ledger, share < 0 ? 0 : share);
}
