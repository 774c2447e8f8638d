/* The engines that take no samples. */
#include "client/engines/poll/poll.h"

#include "client/states/polling/polling.h"
#include "client/tasks/discovery.h"

static int open_idle(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    uint64_t interval_ns = sampler_interval_ns(&tasks->settings);

    *message = 0;
    tasks_follow(tasks, &(struct sampling_plan){
                            .states = &polling_source,
                            .rules = {.interval_ns = interval_ns,
                                      .period_ns = interval_ns,
                                      .gap_ns = interval_ns,
                                      .lead_ns = 4 * TASKS_STEP_MAX_NS, /* for scripts */
                                      .timers = 1},
                        });
    return 0;
}

static int open_engine(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    open_idle(tasks, message);
    return discovery_begin(tasks, message);
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    discovery_follow_tasks(tasks, now_ns, kind);
    discovery_follow_code(tasks, now_ns);
    return UINT64_MAX;
}

const struct engine poll_engine = {.open = open_engine, .collect = collect};
const struct engine idle_engine = {.open = open_idle};
