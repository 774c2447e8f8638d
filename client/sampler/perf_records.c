/* What each perf record means for the threads, their ledgers and the stream. */
#include <string.h>

#include "client/sampler/cpu.h"
#include "client/sampler/perf.h"

/* Records can outrun the news of their thread only if that was lost. */
static struct thread *thread_of(struct sampler *sampler, pid_t pid, pid_t tid)
{
    struct thread *thread = threads_find(sampler, tid);
    if (thread || !sampler->has_lost || pid <= 0)
        return thread;
    struct process *process = processes_find(sampler, pid);
    if (!process)
        process = processes_discover(sampler, pid);
    return process ? threads_discover(sampler, process, tid) : NULL;
}

/* A thread can have two events on one CPU. Only the newer one's samples count. */
static bool is_newest_event(struct thread *thread, int cpu, uint64_t event_id)
{
    __typeof__(&thread->event_ids[0]) newest = &thread->event_ids[cpu % LEDGER_LANES];
    uint32_t id = (uint32_t)event_id;

    if (newest->cpu == (uint32_t)cpu + 1 && (int32_t)(id - newest->id) < 0)
        return false;
    newest->cpu = (uint32_t)cpu + 1;
    newest->id = id;
    return true;
}

static void arrive(struct sampler *sampler, struct thread *thread, int cpu, uint64_t time_ns)
{
    ledger_switch(sampler, thread, time_ns, LEDGER_RUNNING);
    thread->ledger.lane = (unsigned)cpu % LEDGER_LANES;
}

static void handle_sample(struct sampler *sampler, const struct perf_header *header, int cpu)
{
    const struct perf_identity *identity = (const void *)(header + 1);
    const uint64_t *at = (const void *)(identity + 1), *kernel_frames = NULL;
    struct thread *thread = thread_of(sampler, identity->pid, identity->tid);
    bool in_kernel = (header->misc & PERF_MISC_MODE) == PERF_MISC_KERNEL;
    struct wire_stack sample = {.time_ns = identity->time_ns,
                                .weight_ns = sampler->rules.interval_ns,
                                .state = in_kernel ? WIRE_STATE_KERNEL : WIRE_STATE_USER};

    if (!thread || thread->skipped || sample.time_ns < thread->start_ns ||
        !is_newest_event(thread, cpu, identity->event_id))
        return;
    if (sampler->perf->with_kernel) {
        uint64_t count = *at++;
        kernel_frames = at;
        at += count;
        for (; count && *kernel_frames >= PERF_CONTEXT_MARKS; count--)
            kernel_frames++;
        sample.kernel_frames = (uint16_t)least(count, WIRE_KERNEL_FRAMES_MAX);
    }
    uint64_t abi = *at++;
    if (abi == PERF_REGISTERS_64)
        cpu_registers_from_perf(at, &sample);
    at += abi ? WIRE_REGISTERS : 0;
    uint64_t room = *at++;
    if (room && abi == PERF_REGISTERS_64)
        sample.stack_bytes = processes_trim_stack(thread->process, sample.registers[CPU_SP],
                                                  (uint32_t)at[room / sizeof *at]);

    if (!sampler->polls) {
        if (thread->ledger.activity == LEDGER_RUNNABLE)
            thread->ledger.activity = LEDGER_RUNNING;
        arrive(sampler, thread, cpu, sample.time_ns);
    }
    ledger_sample(sampler, thread, &sample, (const uint8_t *)at, kernel_frames);
}

static void handle_switch(struct sampler *sampler, const struct perf_header *header, int cpu)
{
    const struct perf_identity *identity = (const void *)(header + 1);
    struct thread *thread = thread_of(sampler, identity->pid, identity->tid);

    if (!thread || thread->skipped)
        return;
    if (header->misc & PERF_MISC_SWITCH_OUT) {
        ledger_switch(sampler, thread, identity->time_ns,
                      header->misc & PERF_MISC_PREEMPTED ? LEDGER_PREEMPTED : LEDGER_ASLEEP);
    } else {
        sampler->quality.switches++;
        arrive(sampler, thread, cpu, identity->time_ns);
    }
}

static void handle_fork(struct sampler *sampler, const struct perf_task *task, uint64_t time_ns)
{
    const struct thread *creator = threads_find(sampler, task->parent_tid);
    struct process *process = processes_find(sampler, task->pid);

    /* The host's forks are told of, though they inherit no events. */
    if (threads_find(sampler, task->tid) || (sampler->target.inside && !process))
        return;
    if (!process) {
        process = processes_add(sampler, task->pid, task->parent_pid, time_ns);
        if (!process)
            return;
        if (creator)
            memcpy(process->name, creator->name, sizeof process->name);
        process->needs_mappings = !creator;
        process->has_generated_code = creator && creator->process->has_generated_code;
        processes_announce(sampler, process, WIRE_PROCESS_FORKED, time_ns);
    }
    threads_add(sampler, process, task->tid, creator ? creator->name : process->name, time_ns,
                LEDGER_PREEMPTED);
}

/* The thread that calls exec takes the process's own tid, and all the others end. */
static void handle_exec(struct sampler *sampler, pid_t pid, const char *name, int cpu,
                        uint64_t time_ns)
{
    struct process *process = processes_find(sampler, pid);
    if (!process)
        process = processes_add(sampler, pid, 0, time_ns);
    if (!process)
        return;
    for (struct thread *thread = process->threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread->tid != pid)
            threads_end(sampler, thread, time_ns);
    }
    jit_files_follow(sampler, process, time_ns, false);
    jit_files_close(process);
    process->has_generated_code = process->needs_mappings = false;
    process->stack_start = 0;
    memset(process->name, 0, sizeof process->name);
    memcpy(process->name, name, strnlen(name, sizeof process->name - 1));
    processes_announce(sampler, process, WIRE_PROCESS_EXECED, time_ns);

    struct thread *thread = threads_find(sampler, pid);
    if (!thread)
        thread = threads_add(sampler, process, pid, name, time_ns, LEDGER_RUNNING);
    if (thread && !sampler->polls)
        thread->ledger.lane = (unsigned)cpu % LEDGER_LANES;
}

static void handle_comm(struct sampler *sampler, const struct perf_header *header, int cpu,
                        uint64_t time_ns)
{
    const int32_t *ids = (const void *)(header + 1);
    const char *name = (const char *)(ids + 2);

    if (header->misc & PERF_MISC_EXEC)
        handle_exec(sampler, ids[0], name, cpu, time_ns);
    struct thread *thread = threads_find(sampler, ids[1]);
    if (thread) {
        threads_rename(sampler, thread, name, time_ns);
        threads_confirm_name(sampler, thread);
    }
}

static void handle_mapping(struct sampler *sampler, const struct perf_mapping *mapped)
{
    struct process *process = processes_find(sampler, mapped->pid);
    if (process)
        mappings_add(sampler, process,
                     &(struct os_mapping){.start = mapped->start,
                                          .end = mapped->start + mapped->size,
                                          .offset = mapped->offset,
                                          .inode = mapped->inode,
                                          .path = mapped->path});
}

static void handle_exit(struct sampler *sampler, const struct perf_task *task, uint64_t time_ns)
{
    struct thread *thread = threads_find(sampler, task->tid);
    if (thread)
        threads_end(sampler, thread, time_ns);
}

/* The kernel does not say of what kind they were. Samples, being far larger, are the first to go.
 */
static void handle_lost(struct sampler *sampler, uint64_t count)
{
    sampler->quality.samples_taken += count;
    sampler->quality.samples_lost += count;
    sampler->blind = sampler->has_lost = sampler->needs_rescan = true;
}

void perf_handle(struct sampler *sampler, const struct perf_header *header, int cpu,
                 uint64_t time_ns)
{
    const void *body = header + 1;

    switch (header->type) {
    case PERF_IS_SWITCH:
        handle_switch(sampler, header, cpu);
        break;
    case PERF_IS_SAMPLE:
        handle_sample(sampler, header, cpu);
        break;
    case PERF_IS_FORK:
        handle_fork(sampler, body, time_ns);
        break;
    case PERF_IS_EXIT:
        handle_exit(sampler, body, time_ns);
        break;
    case PERF_IS_COMM:
        handle_comm(sampler, header, cpu, time_ns);
        break;
    case PERF_IS_MMAP2:
        handle_mapping(sampler, body);
        break;
    case PERF_IS_LOST:
        handle_lost(sampler, ((const uint64_t *)body)[1]);
        break;
    case PERF_IS_THROTTLE:
        /* The kernel's limit on the rate holds samples back until its next tick. */
        sampler->blind = true;
        sampler->perf->throttled_until_ns = time_ns + sampler->tick_ns;
        break;
    default:
        break;
    }
}
