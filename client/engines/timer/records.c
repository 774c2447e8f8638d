/* Turns a guest's records into samples, and into news of threads. */
#include "client/engines/timer/records.h"

#include <string.h>

#include "client/cpu/cpu.h"
#include "client/engines/perf/access.h"
#include "client/include/profd.h"
#include "client/os/machine.h"
#include "client/scripts/reader.h"
#include "client/states/polling/polling.h"
#include "client/tasks/discovery.h"
#include "client/tasks/processes.h"
#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

#define CHURN_NS (20 * OS_MS)

enum {
    /* A thread that shares its CPU can go for several ticks without being caught by one. */
    SILENT_TICKS_MAX = 10
};

struct drain {
    struct tasks *tasks;
    struct process *process;
    struct timer_process *guest;
};

uint64_t timer_event_period_ns(const struct sampler_settings *settings)
{
    uint64_t interval_ns = sampler_interval_ns(settings);

    if (settings->no_scripts || settings->engine != PROFD_ENGINE_AUTO ||
        interval_ns >= os_tick_ns() || perf_access_probe(0, false) < 0)
        return 0;
    /* No round number, with which a loop could keep step. */
    return interval_ns - interval_ns / 61;
}

void timer_records_plan(struct tasks *tasks)
{
    tasks_follow(tasks, &(struct sampling_plan){
                            .states = &polling_source,
                            .rules = tasks_lagging_rules(tasks, SILENT_TICKS_MAX * tasks->tick_ns),
                            .thread_bytes = sizeof(struct timer_thread),
                            .process_bytes = sizeof(struct timer_process),
                        });
}

static struct thread *find_thread(const struct drain *drain, pid_t inner_tid)
{
    return threads_find_inner(drain->tasks, drain->process, inner_tid);
}

static uint64_t time_of(const struct drain *drain, uint64_t guest_ns)
{
    uint64_t time_ns = guest_ns + (uint64_t)drain->guest->clock_offset_ns;
    return most(least(time_ns, os_now_ns()), drain->process->start_ns);
}

static void handle_begin(const struct drain *drain, const struct guest_record *record)
{
    struct process *process = drain->process;
    pid_t inner_tid = (pid_t)record->tid;
    pid_t tid = inner_tid == process->inner_pid ? process->pid : inner_tid;

    drain->guest->churn_until_ns = os_now_ns() + CHURN_NS;
    if (find_thread(drain, inner_tid))
        return;
    if (tid != process->pid && process->inner_pid != process->pid)
        scan_threads(drain->tasks, process);
    else if (!threads_find(drain->tasks, tid))
        threads_add(drain->tasks, process,
                    &(struct thread_start){.tid = tid,
                                           .inner_tid = inner_tid,
                                           .name = process->name,
                                           .time_ns = time_of(drain, record->time_ns),
                                           .activity = LEDGER_PREEMPTED,
                                           .is_newborn = true});
}

static void handle_end(const struct drain *drain, const struct guest_thread_end *shared)
{
    struct guest_thread_end end = *shared;
    struct thread *thread = find_thread(drain, (pid_t)end.record.tid);

    if (!thread)
        return;
    struct thread_report report = {time_of(drain, end.record.time_ns), end.cpu_ns, end.sleeps > 0};
    end.name[sizeof end.name - 1] = 0;
    threads_rename(drain->tasks, thread, end.name, report.time_ns);
    drain->tasks->plan.states->has_reported(drain->tasks, thread, &report);
}

static void handle_tick(const struct drain *drain, const struct guest_tick *shared, size_t room)
{
    struct tasks *tasks = drain->tasks;
    struct guest_tick tick = *shared;
    struct thread *thread = find_thread(drain, (pid_t)tick.record.tid);

    if (!thread || tick.script_bytes > room)
        return;
    if (drain->guest->has_unloaded)
        mappings_scan(&drain->process->mappings, processes_live_tid(tasks, drain->process));
    drain->guest->has_unloaded = false;
    discovery_expect_code(tasks, drain->process, tick.registers[CPU_PC]);

    struct timer_thread *own = thread->engine_data;
    tick.place = cpu_place_of_tick(thread->tid, tick.place, tick.registers[CPU_PC]);
    /* The coarse clock is up to a tick behind. */
    uint64_t lag_ns = tick.record.is_coarse ? tasks->tick_ns / 2 : 0;
    struct wire_stack sample = {
        .time_ns = most(time_of(drain, tick.record.time_ns + lag_ns), thread->start_ns),
        .weight_ns = tick.periods * drain->guest->reader.ring->period_ns,
        .state = tick.place == CPU_IN_USER_CODE ? WIRE_STATE_USER : WIRE_STATE_KERNEL,
        .entry = (uint8_t)cpu_entry_of(tick.place),
        .syscall = -1,
        .stack_bytes = (uint32_t)least(tick.stack_bytes, room - tick.script_bytes),
        .known_registers = CPU_ALL_REGISTERS,
    };
    memcpy(sample.registers, tick.registers, sizeof sample.registers);
    if (own->silence.is_in_user_code)
        sample.weight_ns = least(sample.weight_ns, tasks->tick_ns);
    own->ticked_cpu_ns = ledger_cpu_ns(thread->ledger);
    memset(&own->silence, 0, sizeof own->silence);
    threads_sample(tasks, thread, 0, &sample, (const uint8_t *)(shared + 1) + tick.script_bytes,
                   &(struct stream_stack_extras){
                       .script = scripts_copy_section(tasks, shared + 1, tick.script_bytes)});
}

static void handle_maps(void *context, const struct guest_record *header, const void *record)
{
    const struct drain *drain = context;
    struct process *process = drain->process;
    const struct guest_maps *maps = record;

    if (header->type != GUEST_MAPS || header->size < sizeof *maps)
        return;
    process->discovery.checked_ns =
        most(process->discovery.checked_ns, time_of(drain, header->time_ns));
    mappings_add_listed(&process->mappings, processes_live_tid(drain->tasks, process),
                        (const char *)(maps + 1),
                        least(maps->text_bytes, header->size - sizeof *maps));
}

static void handle_record(void *context, const struct guest_record *header, const void *record)
{
    const struct drain *drain = context;

    if (header->type == GUEST_TICK && header->size >= sizeof(struct guest_tick))
        handle_tick(drain, record, header->size - sizeof(struct guest_tick));
    else if (header->type == GUEST_THREAD_BEGIN)
        handle_begin(drain, header);
    else if (header->type == GUEST_THREAD_END && header->size >= sizeof(struct guest_thread_end))
        handle_end(drain, record);
    else if (header->type == GUEST_FUNCTION)
        scripts_forward(drain->tasks, (const struct guest_record *)record + 1,
                        header->size - sizeof *header);
    else if (header->type == GUEST_UNLOAD)
        drain->guest->has_unloaded = true;
    else
        handle_maps(context, header, record);
}

/* How much a count of the guest's has grown since it was last seen. */
static uint32_t growth(const uint32_t *count, uint32_t *seen)
{
    uint32_t before = *seen;

    *seen = __atomic_load_n(count, __ATOMIC_RELAXED);
    return *seen - before;
}

void timer_records_drain(struct tasks *tasks, struct process *process)
{
    struct timer_process *guest = process->engine_data;
    struct guest_ring *ring = guest->reader.ring;
    struct wire_quality *quality = &tasks->stream.quality;

    if (!ring)
        return;
    guest_ring_drain(&guest->reader, handle_record, &(struct drain){tasks, process, guest});
    uint32_t ticks_lost = growth(&ring->ticks_lost, &guest->ticks_lost);
    quality->samples_taken += ticks_lost;
    quality->samples_lost += ticks_lost;
    quality->records_lost += growth(&ring->records_lost, &guest->records_lost);
    __atomic_store_n(&ring->script_epoch, tasks->scripts.epoch, __ATOMIC_RELAXED);
    __atomic_store_n(&ring->stack_bytes, quality->stack_bytes, __ATOMIC_RELAXED);
}

void timer_records_drain_maps(struct tasks *tasks, struct process *process)
{
    struct timer_process *guest = process->engine_data;

    if (guest->reader.ring)
        guest_ring_drain(&guest->reader, handle_maps, &(struct drain){tasks, process, guest});
}
