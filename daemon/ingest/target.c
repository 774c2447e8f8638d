/* Reaches a target's processes and threads by their ids, which is all that a zone ring knows. */
#include "daemon/ingest/target.h"

void ingest_trigger(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                    uint64_t duration_ns, const char *reason)
{
    store_append(target->writer, &(struct store_record){.type = STORE_TRIGGER,
                                                        .pid = pid,
                                                        .tid = tid,
                                                        .time_ns = time_ns,
                                                        .duration_ns = duration_ns,
                                                        .texts[STORE_TRIGGER_REASON] = reason});
    if (target->options.on_trigger)
        target->options.on_trigger(target->options.context, time_ns, duration_ns, reason);
}

uint32_t ingest_outer_tid(struct ingest_target *target, uint32_t pid, uint32_t inner_tid)
{
    const struct ingest_process *process = ingest_processes_find(&target->processes, pid);
    uint32_t outer_tid = process ? (uint32_t)map_get(&process->threads.outer_tids, inner_tid) : 0;
    return outer_tid ? outer_tid : inner_tid;
}

/* With no name, the thread asks to be skipped. */
static void hear_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name)
{
    struct ingest_process *process = ingest_processes_get(&target->processes, pid);
    struct ingest_thread *thread =
        process ? ingest_threads_get(&target->threads, &process->threads, tid, time_ns) : NULL;

    if (!thread)
        return;
    if (name)
        ingest_thread_name(thread, name);
    else
        ingest_thread_skip(thread);
    /* Once the sampler has got past time_ns, a thread that is not announced has ended. */
    if (!thread->announced && ingest_sampled_until(target, pid) > time_ns)
        ingest_threads_close(&target->threads, thread, time_ns, false);
}

void ingest_skip_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    hear_thread(target, pid, tid, time_ns, NULL);
}

void ingest_name_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name)
{
    hear_thread(target, pid, tid, time_ns, name);
}

struct jit *ingest_jit(struct ingest_target *target, uint32_t pid)
{
    struct ingest_process *process = ingest_processes_get(&target->processes, pid);
    return process ? ingest_code_jit(&process->code) : NULL;
}

static struct ingest_code *code_at(struct ingest_target *target, uint32_t pid, uint64_t time_ns)
{
    struct ingest_program *ended = ingest_processes_ended_program(&target->processes, pid, time_ns);
    struct ingest_process *process = ingest_processes_find(&target->processes, pid);

    return ended ? &ended->code : process ? &process->code : NULL;
}

void ingest_hide_code(struct ingest_target *target, uint32_t pid, uint64_t start, uint64_t size)
{
    struct ingest_code *code = code_at(target, pid, UINT64_MAX);
    if (code)
        ingest_code_hide(code, start, size);
}

uint64_t ingest_sampled_until(struct ingest_target *target, uint32_t pid)
{
    const struct ingest_process *process = ingest_processes_find(&target->processes, pid);
    if (!process || !process->name)
        return 0;
    return process->sampler ? process->sampler->time_ns : UINT64_MAX;
}

void ingest_unwind(struct ingest_target *target, const struct unwind_input *input,
                   struct store_record *record)
{
    ingest_unwind_mixed(target, input, NULL, record);
}

void ingest_unwind_mixed(struct ingest_target *target, const struct unwind_input *input,
                         struct ingest_script_stack *script, struct store_record *record)
{
    struct ingest_code *code = code_at(target, record->pid, record->time_ns);

    ingest_stack_clear(&target->unwound);
    if (code && script)
        ingest_stacks_add_mixed(&target->stacks, code, input, script, record->time_ns,
                                &target->unwound);
    else if (code)
        ingest_stacks_add_user(&target->stacks, code, input, record->time_ns, &target->unwound);
    record->frames = target->unwound.frames.items;
    record->frame_count = target->unwound.frames.count;
}
