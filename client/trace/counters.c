/* Takes each counter from the source that is right for an ordinary user. */
#include "client/trace/counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "client/os/clock.h"

#define BIT(counter) (1u << TRACE_COUNTER_##counter)

static const struct perf_group_events hardware_events = {
    PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS}};

/* NULL while another thread opens them. */
static const struct perf_groups *process_groups(uint32_t pid)
{
    static struct perf_groups groups;
    static _Atomic uint32_t tried_by, opened_by;

    if (opened_by != pid && atomic_exchange(&tried_by, pid) != pid) {
        perf_group_open_process(&groups, &hardware_events);
        opened_by = pid;
    }
    return opened_by == pid ? &groups : NULL;
}

static bool read_hardware(struct trace_counters *counters, uint32_t pid, bool whole,
                          uint64_t totals[PERF_GROUP_EVENTS])
{
    if (whole) {
        const struct perf_groups *groups = process_groups(pid);
        return groups && perf_group_read(groups->items, groups->count, totals);
    }
    if (!counters->tried)
        perf_group_open_thread(&counters->hardware, &hardware_events);
    counters->tried = true;
    return perf_group_read(&counters->hardware, 1, totals);
}

/* perf events that exclude the kernel count no switches, and getrusage's CPU time is stale. */
static void read_usage(bool whole, struct trace_reading *reading)
{
    struct rusage usage;

    if (!(reading->asked & (BIT(FAULTS) | BIT(SWITCHES))) ||
        getrusage(whole ? RUSAGE_SELF : RUSAGE_THREAD, &usage) < 0)
        return;
    reading->totals[TRACE_COUNTER_FAULTS] = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
    reading->totals[TRACE_COUNTER_SWITCHES] = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
    reading->measured |= BIT(FAULTS) | BIT(SWITCHES);
}

static void read_cpu(bool whole, struct trace_reading *reading)
{
    if (!(reading->asked & BIT(CPU_NS)))
        return;
    reading->totals[TRACE_COUNTER_CPU_NS] =
        os_clock_ns(whole ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID);
    if (reading->totals[TRACE_COUNTER_CPU_NS])
        reading->measured |= BIT(CPU_NS);
}

/* The CPU clock is read nearest to the zone, so that it leaves out the other readings. */
void trace_counters_read(struct trace_counters *counters, uint32_t pid, uint32_t asked,
                         enum trace_edge edge, struct trace_reading *reading)
{
    const uint32_t hardware = BIT(CYCLES) | BIT(INSTRUCTIONS);
    bool whole = asked & BIT(WHOLE_PROCESS);
    int error = errno;

    *reading = (struct trace_reading){.asked = asked};
    if (edge == TRACE_EDGE_END)
        read_cpu(whole, reading);
    if (asked & hardware &&
        read_hardware(counters, pid, whole, &reading->totals[TRACE_COUNTER_CYCLES]))
        reading->measured |= hardware;
    read_usage(whole, reading);
    if (edge == TRACE_EDGE_BEGIN)
        read_cpu(whole, reading);
    reading->measured &= asked;
    errno = error;
}

void trace_counters_close(struct trace_counters *counters)
{
    perf_group_close(&counters->hardware);
    counters->tried = false;
}
