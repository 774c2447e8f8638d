/* Sets up what the processes and threads of a sampler share. */
#include "client/tasks/tasks.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "client/os/machine.h"
#include "client/scripts/reader.h"
#include "client/waits/waits.h"

/*
 * Looks hold up the start and the end of processes. They come this seldom once processes have ended
 * more often than that, by a lead of CHURN_AFTER_NS.
 */
#define CHURN_LOOK_NS (4 * OS_MS)
#define CHURN_AFTER_NS (32 * OS_MS)

enum {
    BUFFER_INSIDE = 2 << 20,
    CRAMPED_BYTES = 64 << 20,
    BUFFER_OUTSIDE = 16 << 20,
    SLEEP_STACK_BYTES = 64 << 10,
};

/* A host with little address space needs it more than the tables of waits do. */
static bool is_cramped(void)
{
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < CRAMPED_BYTES;
}

int tasks_open(struct tasks *tasks, const struct sampler_settings *settings,
               const struct sampler_target *target, const struct engine *engine)
{
    int status = stream_open(&tasks->stream, target->inside ? BUFFER_INSIDE : BUFFER_OUTSIDE);

    tasks->settings = *settings;
    tasks->target = *target;
    tasks->engine = engine;
    tasks->stream.quality.engine = target->engine;
    tasks->stream.quality.stack_bytes = sampler_stack_bytes(settings);
    tasks->ledgers.stream = tasks->files.stream = &tasks->stream;
    tasks->scripts.epoch = os_now_ns();
    tasks->tick_ns = os_tick_ns();
    tasks->stale_ns = tasks->tick_ns + tasks->tick_ns / 4;
    tasks->has_schedstat = os_has_schedstat();
    tasks->sleep_stack_bytes = SLEEP_STACK_BYTES;
    tasks->scratch = tasks->files.scratch = os_pages_new(WIRE_STACK_MAX);
    tasks->engine_data = engine->data_bytes ? os_pages_new(engine->data_bytes) : NULL;
    tasks->settings.no_waits |= target->inside && is_cramped();
    tasks->waits = waits_new(!tasks->settings.no_waits);
    tasks_share_descriptors(tasks, 0);
    return !tasks->scratch || !tasks->waits || (engine->data_bytes && !tasks->engine_data) ? -ENOMEM
                                                                                           : status;
}

void tasks_close(struct tasks *tasks)
{
    scripts_close(tasks);
    stream_close(&tasks->stream);
    waits_free(tasks->waits);
    os_pool_free(&tasks->thread_pool);
    os_pool_free(&tasks->process_pool);
    os_pages_free(tasks->scratch, WIRE_STACK_MAX);
    os_pages_free(tasks->engine_data, tasks->engine->data_bytes);
}

struct ledger_rules tasks_lagging_rules(const struct tasks *tasks, uint64_t silence_ns)
{
    uint64_t interval_ns = sampler_interval_ns(&tasks->settings);
    return (struct ledger_rules){.interval_ns = interval_ns,
                                 .period_ns = interval_ns,
                                 .gap_ns = 2 * interval_ns + silence_ns,
                                 .lead_ns = 2 * interval_ns + 4 * TASKS_STEP_MAX_NS,
                                 .timers = 1};
}

uint64_t tasks_random(struct tasks *tasks, uint64_t below)
{
    return (uint64_t)(erand48(tasks->seed) * (double)below);
}

void tasks_count_exit(struct tasks *tasks, uint64_t now_ns)
{
    tasks->exits_until_ns =
        least(most(tasks->exits_until_ns, now_ns) + CHURN_LOOK_NS, now_ns + 2 * CHURN_AFTER_NS);
}

bool tasks_churn(const struct tasks *tasks)
{
    return tasks->exits_until_ns > tasks->step_ns + CHURN_AFTER_NS;
}

uint64_t tasks_next_look_ns(struct tasks *tasks, uint64_t now_ns)
{
    uint64_t mean_ns =
        most(tasks->plan.rules.interval_ns, tasks_churn(tasks) ? CHURN_LOOK_NS : OS_MS);

    if (tasks->look_due_ns <= now_ns)
        tasks->look_due_ns = now_ns + mean_ns / 2 + tasks_random(tasks, mean_ns);
    return tasks->look_due_ns;
}

void tasks_follow(struct tasks *tasks, const struct sampling_plan *plan)
{
    tasks->plan = *plan;
    tasks->plan.thread_bytes = WIRE_ALIGNED(plan->thread_bytes);
    tasks->ledgers.rules = plan->rules;
    tasks->process_pool.item_size = sizeof(struct process) + WIRE_ALIGNED(plan->process_bytes);
    tasks->thread_pool.item_size =
        sizeof(struct thread) + ledger_size(&plan->rules) + tasks->plan.thread_bytes +
        WIRE_ALIGNED(most(plan->states->thread_bytes,
                          plan->other_states ? plan->other_states->thread_bytes : 0));
}

void tasks_share_descriptors(struct tasks *tasks, size_t engine_fds)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    tasks->spare_fds =
        (uint32_t)least(excess(limit.rlim_cur, engine_fds + STREAM_FDS_MAX) / 2, TASKS_THREADS_MAX);
}
