/* What each perf record means for the tables of tasks and their ledgers. */
#include "client/engines/perf/records.h"

#include <sys/sysmacros.h>

#include "client/cpu/cpu.h"
#include "client/scripts/reader.h"
#include "client/states/switches/switches.h"
#include "client/tasks/processes.h"
#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

/* No other task, not even the idle one, fits between two switch records this close. */
#define HANDOFF_NS (OS_MS / 500)

/* The bodies of records, which the kernel's header describes only in comments. */
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
};

struct comm_record {
    int32_t pid, tid;
    char name[];
};

struct mmap2_record {
    int32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

/* Records can outrun the news of their thread only if that was lost. NULL if it is left out. */
static struct thread *thread_of(struct tasks *tasks, const struct perf_identity *identity)
{
    struct thread *thread = threads_find(tasks, identity->tid);

    if (!thread && tasks->has_lost && identity->pid > 0) {
        struct process *process = processes_find(tasks, identity->pid);
        if (!process)
            process = scan_add_process(tasks, identity->pid);
        thread = process ? scan_add_thread(tasks, process, identity->tid) : NULL;
    }
    return thread && !thread->skipped ? thread : NULL;
}

/* A thread can have two events on one CPU. Only the newer one's samples count. */
static bool is_newest_event(struct thread *thread, uint32_t ring, uint64_t event_id)
{
    uint32_t *newest = &((struct perf_thread *)thread->engine_data)->event_ids[ring];

    if (*newest && (int32_t)((uint32_t)event_id - *newest) < 0)
        return false;
    *newest = (uint32_t)event_id;
    return true;
}

/* The kernel's copy stops at a page that was never touched. Reading it maps it for the next. */
static void reach_further(struct tasks *tasks, struct thread *thread, uint64_t end, size_t missing)
{
    struct perf_thread *own = thread->engine_data;

    if (missing && end % CPU_PAGE_MIN == 0 && end != own->stack_end &&
        !thread->process->hides_registers &&
        os_read_memory(thread->tid, end, tasks->scratch, missing) <= 0)
        own->stack_end = end;
}

/*
 * An interrupt that waited for the end of a system call finds the thread just back from it. False
 * if that is to be left to the traps or to the thread's system time, which count it too.
 */
static bool place_sample(const struct perf_records *records, struct thread *thread,
                         struct wire_stack *sample)
{
    const struct perf_thread *own = thread->engine_data;

    if (!records->with_kernel)
        callers_saw_sample(thread, sample);
    if (cpu_last_call_site(sample->registers) != sample->registers[CPU_PC])
        return true;
    sample->state = WIRE_STATE_KERNEL;
    sample->entry = WIRE_ENTRY_CALL;
    sample->syscall = -1;
    return !own->callers.watch && (records->with_kernel || !records->is_slowed);
}

static void handle_sample(struct perf_records *records, const struct perf_event_header *header,
                          uint32_t ring, uint64_t time_ns)
{
    const struct perf_identity *identity = (const void *)(header + 1);
    const uint64_t *at = (const void *)(identity + 1), *kernel_frames = NULL;
    struct thread *thread = thread_of(records->tasks, identity);
    bool in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    struct wire_stack sample = {.time_ns = time_ns,
                                .weight_ns = *at++,
                                .state = in_kernel ? WIRE_STATE_KERNEL : WIRE_STATE_USER};

    if (!thread || time_ns < thread->start_ns || !is_newest_event(thread, ring, identity->event_id))
        return;
    if (records->with_kernel) {
        uint64_t count = *at++;
        kernel_frames = at;
        at += count;
        for (; count && *kernel_frames >= (uint64_t)PERF_CONTEXT_MAX; count--)
            kernel_frames++;
        sample.kernel_frames = (uint16_t)least(count, WIRE_KERNEL_FRAMES_MAX);
    }
    uint64_t abi = *at++;
    if (abi == PERF_SAMPLE_REGS_ABI_64) {
        cpu_registers_from_perf(at, sample.registers);
        sample.known_registers = CPU_ALL_REGISTERS;
    }
    at += abi ? WIRE_REGISTERS : 0;
    if (sample.known_registers && !place_sample(records, thread, &sample))
        return;
    uint64_t room = *at++, sp = sample.registers[CPU_SP];
    if (room && sample.known_registers) {
        uint32_t wanted = processes_trim_stack(thread->process, sp, (uint32_t)room);
        sample.stack_bytes = (uint32_t)least(wanted, at[room / sizeof *at]);
        reach_further(records->tasks, thread, sp + sample.stack_bytes, wanted - sample.stack_bytes);
        perf_copy_size_see(&records->copy_size, sample.stack_bytes);
    }
    struct stream_stack_extras extras = {kernel_frames, scripts_stand_in(thread, &sample)};
    threads_sample(records->tasks, thread, ring % records->tasks->plan.rules.timers, &sample,
                   (const uint8_t *)at, &extras);
}

static void handle_switch(struct perf_records *records, const struct perf_event_header *header,
                          uint32_t ring, uint64_t time_ns)
{
    struct tasks *tasks = records->tasks;
    struct thread *thread = thread_of(tasks, (const void *)(header + 1));

    if (!thread || tasks->plan.states != &switches_source)
        return;
    if (header->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        struct callers_thread *callers = &((struct perf_thread *)thread->engine_data)->callers;
        records->left_ns[ring] = callers->left_ns = time_ns;
        callers->switches++;
        callers->left_cpu = records->rings->items[ring].cpu;
        ledger_switch(thread->ledger, time_ns,
                      header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LEDGER_PREEMPTED
                                                                         : LEDGER_ASLEEP);
    } else {
        tasks->stream.quality.switches++;
        records->handoffs += time_ns < records->left_ns[ring] + HANDOFF_NS;
        ledger_switch(thread->ledger, time_ns, LEDGER_RUNNING);
        ledger_set_timer(thread->ledger, ring);
    }
    threads_mark_busy(tasks, thread);
}

static void handle_fork(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
    const struct thread *creator = threads_find(tasks, task->parent_tid);
    struct process *process = processes_find(tasks, task->pid);
    const char *name = creator ? creator->name : process ? process->name : "";

    /* The host's forks are told of, though they inherit no events. */
    if (threads_find(tasks, task->tid) || (tasks->target.inside && !process))
        return;
    if (creator)
        processes_settle_inner_pid(tasks, creator->process);
    if (!process) {
        process = processes_add(tasks, &(struct process_start){.pid = task->pid,
                                                               .parent_pid = task->parent_pid,
                                                               .name = name,
                                                               .time_ns = time_ns,
                                                               .event = WIRE_PROCESS_FORKED});
        if (!process)
            return;
        process->mappings.needs_scan = !creator;
        process->mappings.interpreters = creator ? creator->process->mappings.interpreters : 0;
        process->mappings.jit.has_generated_code =
            creator && creator->process->mappings.jit.has_generated_code;
    }
    threads_add(tasks, process,
                &(struct thread_start){.tid = task->tid,
                                       .name = name,
                                       .time_ns = time_ns,
                                       .activity = LEDGER_PREEMPTED,
                                       .is_newborn = true});
}

/* The thread that calls exec takes the process's own tid, and all the others end. */
static void handle_exec(struct tasks *tasks, const struct comm_record *exec, uint32_t ring,
                        uint64_t time_ns)
{
    struct process *process = processes_find(tasks, exec->pid);

    if (process) {
        for (struct thread *thread = process->threads, *next; thread; thread = next) {
            next = thread->next;
            if (thread->tid != exec->pid)
                threads_end(tasks, thread, time_ns);
        }
        processes_exec(tasks, process, exec->name, time_ns);
    } else {
        process = processes_add(tasks, &(struct process_start){.pid = exec->pid,
                                                               .name = exec->name,
                                                               .time_ns = time_ns,
                                                               .event = WIRE_PROCESS_EXECED});
    }
    if (!process)
        return;
    /* Each mapping of the new program has a record of its own. */
    process->mappings.needs_scan = false;
    struct thread *thread = threads_find(tasks, exec->pid);
    if (!thread)
        thread = threads_add(tasks, process,
                             &(struct thread_start){.tid = exec->pid,
                                                    .name = exec->name,
                                                    .time_ns = time_ns,
                                                    .activity = LEDGER_RUNNING});
    if (thread)
        ledger_set_timer(thread->ledger, ring % tasks->plan.rules.timers);
}

static void handle_comm(struct tasks *tasks, const struct perf_event_header *header, uint32_t ring,
                        uint64_t time_ns)
{
    const struct comm_record *comm = (const void *)(header + 1);

    if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
        handle_exec(tasks, comm, ring, time_ns);
    struct thread *thread = threads_find(tasks, comm->tid);
    if (thread) {
        threads_rename(tasks, thread, comm->name, time_ns);
        threads_confirm_name(tasks, thread);
    }
}

static void handle_mapping(struct tasks *tasks, const struct mmap2_record *mapped)
{
    struct process *process = processes_find(tasks, mapped->pid);
    if (process)
        mappings_add(&process->mappings, processes_live_tid(tasks, process),
                     &(struct os_mapping){.start = mapped->start,
                                          .end = mapped->start + mapped->size,
                                          .offset = mapped->offset,
                                          .device = makedev(mapped->major, mapped->minor),
                                          .inode = mapped->inode,
                                          .path = mapped->path});
}

static void handle_exit(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
    struct thread *thread = threads_find(tasks, task->tid);
    if (thread)
        threads_end(tasks, thread, time_ns);
}

/* The kernel does not say of what kind they were. Samples, being far larger, go first. */
static void handle_lost(struct tasks *tasks, uint64_t count)
{
    tasks->stream.quality.samples_taken += count;
    tasks->stream.quality.samples_lost += count;
    tasks->ledgers.samples_were_lost = tasks->has_lost = tasks->stream.lost_vital = true;
}

void perf_records_handle(void *context, const struct perf_event_header *record, uint32_t ring,
                         uint64_t time_ns)
{
    struct perf_records *records = context;
    struct tasks *tasks = records->tasks;
    const void *body = record + 1;

    switch (record->type) {
    case PERF_RECORD_SWITCH:
        handle_switch(records, record, ring, time_ns);
        break;
    case PERF_RECORD_SAMPLE:
        handle_sample(records, record, ring, time_ns);
        break;
    case PERF_RECORD_FORK:
        handle_fork(tasks, body, time_ns);
        break;
    case PERF_RECORD_EXIT:
        handle_exit(tasks, body, time_ns);
        break;
    case PERF_RECORD_COMM:
        handle_comm(tasks, record, ring, time_ns);
        break;
    case PERF_RECORD_MMAP2:
        handle_mapping(tasks, body);
        break;
    case PERF_RECORD_LOST:
        handle_lost(tasks, ((const uint64_t *)body)[1]);
        break;
    case PERF_RECORD_THROTTLE:
        /* The kernel's limit on the rate holds samples back until its next tick. */
        tasks->ledgers.samples_were_lost = true;
        records->throttled_until_ns = time_ns + tasks->tick_ns;
        break;
    default:
        break;
    }
}
