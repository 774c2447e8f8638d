/* Chooses the period of the sampling timers. */
#include "client/engines/perf/pace.h"

#define QUICKEN_AFTER_NS (20 * OS_MS)
#define JUDGE_EVERY_NS (500 * OS_MS)

enum {
    /* Not round, so that the samples walk through a loop of 0.5, 1 or 2 ms in some 40 steps. */
    OFF_BEAT_PER_10000 = 9771,
    QUICKER_BY = 4,
    /* No process is as brief as a thread can be, and more would explain no more of its time. */
    QUICKER_IN_CHURN_BY = 3,
    /* All CPU time over that which was too short for a sample. */
    RATIO_TO_QUICKEN = 4,
    RATIO_TO_CALM = 64,
};

uint64_t perf_pace_period_ns(struct perf_pace *pace, const struct tasks *tasks)
{
    uint64_t cpu_ns = tasks->ledgers.cpu_ns - pace->cpu_ns;
    uint64_t too_short_ns = tasks->ledgers.too_short_ns - pace->too_short_ns;
    bool quickens = !pace->is_quick && tasks->settings.rate_is_default &&
                    too_short_ns >= QUICKEN_AFTER_NS && too_short_ns * RATIO_TO_QUICKEN > cpu_ns;

    if (quickens)
        pace->quicker_by = tasks_churn(tasks) ? QUICKER_IN_CHURN_BY : QUICKER_BY;
    if (quickens || cpu_ns >= JUDGE_EVERY_NS) {
        pace->is_quick = quickens || (pace->is_quick && too_short_ns * RATIO_TO_CALM > cpu_ns);
        pace->cpu_ns += cpu_ns;
        pace->too_short_ns += too_short_ns;
    }
    return sampler_interval_ns(&tasks->settings) * OFF_BEAT_PER_10000 / 10000 /
           (pace->is_quick ? pace->quicker_by : 1);
}
