/* Gives the busiest threads a watch each, and takes each watch from one trap to the next. */
#include "client/engines/perf/callers/callers.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "client/engines/perf/backoff.h"
#include "client/os/syscall.h"
#include "client/tasks/processes.h"

#define KERNEL_SHARE_MIN 0.02f
#define UNCAUGHT_SHARE_TO_SEARCH 0.25f

/* A trap costs its thread tens of microseconds, so it gets one for this much time in the kernel. */
#define KERNEL_BETWEEN_TRAPS_NS (2 * OS_MS)
#define CPU_BETWEEN_TRAPS_MAX_NS (6 * OS_MS)
#define FIRST_CPU_NS (4 * OS_MS)
/* A thread that left our CPU this shortly before a step was preempted by us, at a random moment. */
#define BY_US_NS (60 * OS_MS / 1000)
#define IDLE_WATCH_NS (100 * OS_MS)
#define STALE_WATCH_NS (2 * OS_SECOND)

enum {
    WATCH_FDS = 1 + TRAP_EVENTS_MAX + 4,
    ARMINGS_IN_A_STEP_MAX = 4,
    SEARCH = ROTA_SITES_MAX,
};

static struct callers_thread *own_of(const struct thread *thread)
{
    return thread->engine_data;
}

static struct callers_process *sites_of(const struct process *process)
{
    return process->engine_data;
}

/* A full table gives up the site that was used longest ago. */
static size_t learn_site(struct process *process, uint64_t address, uint64_t time_ns)
{
    struct callers_process *known = sites_of(process);
    size_t place = 0, oldest = place;

    for (; place < known->count && known->sites[place].address != address; place++)
        if (known->sites[place].used_ns < known->sites[oldest].used_ns)
            oldest = place;
    if (place == ROTA_SITES_MAX) {
        place = oldest;
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            own_of(thread)->rota.sites[place] = (struct rota_site){0};
    }
    known->count = most(known->count, place + 1);
    if (known->sites[place].address != address)
        known->sites[place] = (struct callers_site){.address = address};
    known->sites[place].used_ns = time_ns;
    return place;
}

void callers_saw_sample(struct thread *thread, const struct wire_stack *sample)
{
    uint64_t site = cpu_last_call_site(sample->registers);

    rota_see_in_user(&own_of(thread)->rota, ledger_cpu_ns(thread->ledger));
    if (site)
        rota_revive(&own_of(thread)->rota, learn_site(thread->process, site, sample->time_ns),
                    ledger_cpu_ns(thread->ledger));
}

static void release(struct callers *callers, struct tasks *tasks, struct callers_watch *watch)
{
    trap_close(&watch->trap);
    faults_close(&watch->faults);
    own_of(watch->thread)->watch = NULL;
    watch->thread = NULL;
    callers->count--;
    tasks->spare_fds += WATCH_FDS;
}

/* The CPU time that the ledger has, and that which it has yet to hear of. */
static uint64_t cpu_at(const struct thread *thread, uint64_t now_ns)
{
    bool is_running = ledger_activity(thread->ledger) == LEDGER_RUNNING;
    return ledger_cpu_ns(thread->ledger) +
           (is_running ? excess(now_ns, ledger_cursor_ns(thread->ledger)) : 0);
}

static uint64_t between_traps_ns(const struct thread *thread)
{
    float share = rota_kernel_share(&own_of(thread)->rota);
    return least((uint64_t)((float)KERNEL_BETWEEN_TRAPS_NS / (share + 1e-3f)),
                 CPU_BETWEEN_TRAPS_MAX_NS);
}

/* Another's preemption comes at no random moment, but after a call that woke it. */
static bool arm(struct callers_watch *watch, uint64_t now_ns)
{
    const struct thread *thread = watch->thread;
    const struct callers_thread *own = own_of(thread);
    enum ledger_activity activity = ledger_activity(thread->ledger);
    bool is_displaced = activity == LEDGER_PREEMPTED && now_ns < own->left_ns + BY_US_NS &&
                        own->left_cpu == sched_getcpu();

    if (watch->is_armed || !watch->trap.fd_count || cpu_at(thread, now_ns) < watch->due_cpu_ns ||
        (activity != LEDGER_RUNNING && !is_displaced))
        return false;
    trap_arm(&watch->trap);
    watch->is_armed = true;
    watch->may_be_off_cpu = is_displaced;
    watch->active_ns = os_now_ns();
    watch->armed_cpu_ns = cpu_at(thread, now_ns);
    watch->due_cpu_ns = watch->armed_cpu_ns + between_traps_ns(thread) +
                        (watch->site == SEARCH ? 0 : watch->patience_ns);
    return true;
}

static void send_catch(struct tasks *tasks, struct thread *thread, enum wire_entry entry,
                       struct trap_firing *firing)
{
    struct wire_stack *sample = &firing->sample;

    sample->state = WIRE_STATE_KERNEL;
    sample->entry = (uint8_t)entry;
    sample->syscall = -1;
    sample->is_catch = true;
    sample->tid = (uint32_t)thread->tid;
    sample->stack_bytes =
        processes_trim_stack(thread->process, sample->registers[CPU_SP], sample->stack_bytes);
    tasks->stream.quality.samples_taken++;
    tasks->stream.quality.samples_lost +=
        !stream_put_stack(&tasks->stream, sample, firing->stack, NULL);
}

static void judge(struct tasks *tasks, struct callers_watch *watch, struct trap_firing *firing,
                  uint64_t waited_ns)
{
    struct thread *thread = watch->thread;
    struct callers_site *site = &sites_of(thread->process)->sites[watch->site];
    /* A jump may lead to the same address. */
    bool is_caught = firing && !firing->entries && firing->stack &&
                     cpu_may_be_after_call(firing->sample.registers);
    enum rota_outcome outcome = is_caught ? ROTA_CAUGHT : firing ? ROTA_PASSED : ROTA_IDLE;

    uint64_t weight_ns = rota_record(&own_of(thread)->rota, watch->site, watch->armed_cpu_ns,
                                     outcome, firing ? firing->cpu_ns : waited_ns);
    if (!is_caught)
        return;
    site->used_ns = firing->sample.time_ns = watch->active_ns;
    firing->sample.weight_ns = weight_ns;
    send_catch(tasks, thread, WIRE_ENTRY_CALL, firing);
}

static void send_faults(struct tasks *tasks, struct callers_watch *watch, uint64_t now_ns)
{
    for (struct trap_firing firing; faults_take(&watch->faults, tasks->scratch, &firing);) {
        firing.sample.time_ns = watch->fault_ns = now_ns;
        rota_see_in_user(&own_of(watch->thread)->rota, ledger_cpu_ns(watch->thread->ledger));
        own_of(watch->thread)->rota.caught_ns += (float)firing.sample.weight_ns;
        send_catch(tasks, watch->thread, WIRE_ENTRY_FAULT, &firing);
    }
}

/* While much stays uncaught, a site's calls may be longer than any that were caught there. */
static bool may_be_in_longer_call(const struct callers_watch *watch, uint64_t waited_ns)
{
    const struct rota *rota = &own_of(watch->thread)->rota;

    return rota_uncaught_share(rota) >= UNCAUGHT_SHARE_TO_SEARCH &&
           rota->in_user_ns <= watch->armed_cpu_ns && waited_ns < rota->absence_ns;
}

/* True once the trap has given its answer. Silence is one, once it has lasted. */
static bool settle(struct tasks *tasks, struct callers_watch *watch, uint64_t now_ns)
{
    struct thread *thread = watch->thread;
    uint64_t waited_ns = excess(cpu_at(thread, now_ns), watch->armed_cpu_ns);
    struct trap_firing firing;
    bool has_fired = trap_take(&watch->trap, tasks->scratch, &firing);

    if (watch->site != SEARCH) {
        if (watch->trap.began_off_cpu && !watch->may_be_off_cpu) {
            watch->due_cpu_ns = 0;
            return true;
        }
        if (!has_fired &&
            (waited_ns < watch->patience_ns || may_be_in_longer_call(watch, waited_ns)))
            return false;
        judge(tasks, watch, has_fired ? &firing : NULL, waited_ns);
        return true;
    }
    for (; has_fired; has_fired = trap_take(&watch->trap, tasks->scratch, &firing)) {
        if (!cpu_may_be_after_call(firing.sample.registers))
            continue;
        size_t place = learn_site(thread->process, firing.sample.registers[CPU_PC], now_ns);
        rota_revive(&own_of(thread)->rota, place, cpu_at(thread, now_ns));
    }
    return waited_ns >= watch->patience_ns;
}

static void take_refusal(struct callers *callers, struct tasks *tasks, struct callers_watch *watch,
                         int status)
{
    watch->retry_cpu_ns = ledger_cpu_ns(watch->thread->ledger) + CPU_BETWEEN_TRAPS_MAX_NS;
    if (callers->has_noted || status == -ESRCH || status == -EACCES)
        return;
    callers->has_noted = true;
    stream_put_note(&tasks->stream, 0,
                    "Hardware breakpoints are missing or taken, so time in system calls may stay "
                    "[kernel]. --engine timer and --engine pause find its callers without them.");
}

/* Each round of a search that leaves as much uncaught gets fewer turns. */
static bool set_search(struct callers *callers, struct tasks *tasks, struct callers_watch *watch)
{
    struct thread *thread = watch->thread;
    struct search *search = &sites_of(thread->process)->search;

    if (rota_uncaught_share(&own_of(thread)->rota) < UNCAUGHT_SHARE_TO_SEARCH ||
        watch->turns % (2u << least(search->round / 2, 4)))
        return false;
    struct search_batch batch = search_next(search, &callers->files, thread->tid,
                                            own_of(thread)->rota.absence_ns, tasks->scratch);
    watch->site = SEARCH;
    watch->patience_ns = batch.dwell_ns;
    int status = trap_set_exits(&watch->trap, batch.sites, batch.count);
    if (status < 0)
        take_refusal(callers, tasks, watch, status);
    return watch->trap.fd_count;
}

static void set_next(struct callers *callers, struct tasks *tasks, struct callers_watch *watch,
                     uint64_t now_ns)
{
    struct callers_process *known = sites_of(watch->thread->process);
    struct rota *rota = &own_of(watch->thread)->rota;
    uint64_t cpu_ns = cpu_at(watch->thread, now_ns);

    if (cpu_ns < watch->retry_cpu_ns)
        return;
    watch->turns++;
    if (set_search(callers, tasks, watch) || !known->count)
        return;
    watch->site = rota_choose(rota, known->count, cpu_ns);
    watch->patience_ns = rota_patience_ns(rota, watch->site);
    int status = trap_set_pair(&watch->trap, known->sites[watch->site].address);
    if (status == 0)
        return;
    take_refusal(callers, tasks, watch, status);
    rota_record(rota, watch->site, cpu_ns, ROTA_IDLE, CPU_BETWEEN_TRAPS_MAX_NS);
}

/* A free one, or else one that has waited long enough for its thread. */
static struct callers_watch *find_room(struct callers *callers, struct tasks *tasks,
                                       uint64_t now_ns)
{
    bool is_full = tasks->spare_fds < WATCH_FDS || now_ns < callers->retry_ns ||
                   callers->count == CALLERS_WATCHES_MAX;

    for (struct callers_watch *watch = callers->watches;
         watch < callers->watches + CALLERS_WATCHES_MAX; watch++) {
        if (is_full && watch->thread && now_ns > watch->active_ns + IDLE_WATCH_NS) {
            release(callers, tasks, watch);
            return watch;
        }
        if (!is_full && !watch->thread)
            return watch;
    }
    return NULL;
}

static void give_watch(struct callers *callers, struct tasks *tasks, struct thread *thread,
                       uint64_t now_ns)
{
    struct callers_watch *watch = find_room(callers, tasks, now_ns);

    if (!watch)
        return;
    if (!callers->has_begun)
        trap_hold_fault_events(callers->fault_fds);
    callers->has_begun = true;
    *watch = (struct callers_watch){.active_ns = now_ns};
    if (trap_open(&watch->trap, thread->tid, tasks->stream.quality.stack_bytes, 1) < 0) {
        callers->retry_ns = now_ns + IDLE_WATCH_NS;
        return;
    }
    faults_open(&watch->faults, thread->tid, watch->trap.stack_bytes);
    watch->thread = thread;
    own_of(thread)->watch = watch;
    callers->count++;
    tasks->spare_fds -= WATCH_FDS;
}

static void follow_threads(struct callers *callers, struct tasks *tasks, uint64_t now_ns)
{
    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        struct callers_thread *own = own_of(thread);
        uint64_t cpu_ns = ledger_cpu_ns(thread->ledger);

        if (thread->skipped || cpu_ns < own->rota.seen_cpu_ns + FIRST_CPU_NS)
            continue;
        bool is_switch_bound = !tasks->settings.keeps_switches &&
                               own->switches * (OS_SECOND / BACKOFF_SWITCHES_A_CPU_SECOND) >
                                   cpu_ns - own->rota.seen_cpu_ns;
        own->switches = 0;
        rota_follow(&own->rota, cpu_ns, ledger_kernel_gaps_ns(thread->ledger));
        if (!own->watch && !is_switch_bound && rota_kernel_share(&own->rota) >= KERNEL_SHARE_MIN)
            give_watch(callers, tasks, thread, now_ns);
    }
}

static bool has_outlived_use(const struct tasks *tasks, const struct callers_watch *watch,
                             uint64_t now_ns)
{
    uint64_t active_ns = watch->is_armed ? ledger_cursor_ns(watch->thread->ledger)
                                         : most(watch->active_ns, watch->fault_ns);

    if (watch->thread->skipped || now_ns > active_ns + STALE_WATCH_NS)
        return true;
    return !watch->is_armed &&
           (watch->trap.stack_bytes != tasks->stream.quality.stack_bytes ||
            rota_kernel_share(&own_of(watch->thread)->rota) < KERNEL_SHARE_MIN / 2);
}

uint64_t callers_tend(struct callers *callers, struct tasks *tasks, uint64_t now_ns)
{
    struct callers_watch *end = callers->watches + CALLERS_WATCHES_MAX;
    size_t armings = 0, first = tasks_random(tasks, CALLERS_WATCHES_MAX);
    bool is_wanted = false;

    /* First, while what the rings said of each thread is still so. */
    for (size_t i = 0; i < CALLERS_WATCHES_MAX && armings < ARMINGS_IN_A_STEP_MAX; i++) {
        struct callers_watch *watch = &callers->watches[(first + i) % CALLERS_WATCHES_MAX];
        armings += watch->thread && arm(watch, now_ns);
    }
    follow_threads(callers, tasks, now_ns);
    for (struct callers_watch *watch = callers->watches; watch < end; watch++) {
        if (!watch->thread)
            continue;
        send_faults(tasks, watch, now_ns);
        if (watch->is_armed && watch->active_ns < now_ns && settle(tasks, watch, now_ns)) {
            trap_clear(&watch->trap);
            watch->is_armed = false;
        }
        if (has_outlived_use(tasks, watch, now_ns)) {
            release(callers, tasks, watch);
            continue;
        }
        if (!watch->trap.fd_count)
            set_next(callers, tasks, watch, now_ns);
        is_wanted |= now_ns < ledger_cursor_ns(watch->thread->ledger) + 2 * TASKS_STEP_MAX_NS;
    }
    return is_wanted ? tasks_next_look_ns(tasks, now_ns) : UINT64_MAX;
}

void callers_release_all(struct callers *callers, struct tasks *tasks)
{
    for (size_t i = 0; i < CALLERS_WATCHES_MAX; i++)
        if (callers->watches[i].thread)
            release(callers, tasks, &callers->watches[i]);
}

void callers_forget_thread(struct callers *callers, struct tasks *tasks, struct thread *thread)
{
    struct callers_watch *watch = own_of(thread)->watch;

    if (!watch)
        return;
    send_faults(tasks, watch, os_now_ns());
    if (watch->is_armed)
        settle(tasks, watch, os_now_ns());
    release(callers, tasks, watch);
}

void callers_forget_program(struct callers *callers, struct tasks *tasks, struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        struct callers_thread *own = own_of(thread);
        if (own->watch)
            release(callers, tasks, own->watch);
        memset(own->rota.sites, 0, sizeof own->rota.sites);
    }
    memset(process->engine_data, 0, sizeof(struct callers_process));
}

void callers_end(struct callers *callers)
{
    for (size_t i = 0; callers->has_begun && i < 2; i++)
        os_close(&callers->fault_fds[i]);
}
