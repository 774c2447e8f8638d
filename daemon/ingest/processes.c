/* The processes of a recording, from their first record to how they ended. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/base/text.h"
#include "daemon/ingest/rings.h"
#include "daemon/ingest/state.h"
#include "daemon/symbolize/jit.h"

/* How long a process with no sampler may take to come back from an exec, or to be reaped. */
#define LINGER_NS (2 * CLOCK_SECOND)

struct ingest_process *ingest_processes_get(struct ingest *ingest, uint32_t pid)
{
    struct ingest_process *process = map_get_pointer(&ingest->processes, pid);
    if (process || ingest->processes.count >= INGEST_PROCESSES_MAX)
        return process;
    process = memory_new(sizeof *process);
    process->pid = pid;
    process->pidfd = -1;
    process->space = space_new();
    process->expires_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;
    map_put_pointer(&ingest->processes, pid, process);
    return process;
}

static struct store_record record_of(const struct ingest_process *process)
{
    return (struct store_record){
        .type = STORE_PROCESS,
        .pid = process->pid,
        .time_ns = process->start_ns,
        .duration_ns =
            process->end_ns > process->start_ns ? process->end_ns - process->start_ns : 0,
        .values = {process->parent_pid, process->ending, process->code},
        .texts = {process->name, process->command},
    };
}

static void trigger_if_abnormal(struct ingest *ingest, const struct ingest_process *process)
{
    char *reason;
    if (process->ending == WIRE_ENDING_VANISHED)
        reason = memory_printf("%s vanished", process->name);
    else if (process->ending != WIRE_ENDING_SIGNALED || process->code == SIGINT ||
             process->code == SIGTERM || process->code == SIGPIPE || process->code == SIGHUP)
        return;
    else if (sigabbrev_np(process->code))
        reason =
            memory_printf("%s was killed by SIG%s", process->name, sigabbrev_np(process->code));
    else
        reason = memory_printf("%s was killed by signal %u", process->name, process->code);
    ingest_trigger(ingest, process->pid, process->pid, process->end_ns, 0, reason);
    free(reason);
}

static void forget_code(struct ingest *ingest, struct ingest_process *process,
                        struct space *replacement)
{
    ingest_code_name_late(ingest, process);
    space_free(process->space);
    process->space = replacement;
    process->hooks_count = 0;
    jit_free(process->jit);
    process->jit = NULL;
    map_free(&process->unnamed);
}

static void finish(struct ingest *ingest, struct ingest_process *process)
{
    bool ended = process->ending != WIRE_ENDING_NONE;

    if (ended && ingest->rings)
        rings_process_ended(ingest->rings, process->pid, process->end_ns);
    while (process->threads)
        ingest_threads_close(ingest, process->threads, process->end_ns, ended);
    if (process->ending == WIRE_ENDING_UNKNOWN)
        ingest_endings_look_up(process);
    /* One that lives on ran a program that has no client, or its connection was cut. */
    if (process->ending == WIRE_ENDING_VANISHED && !ingest_endings_look_up(process))
        process->ending = WIRE_ENDING_NONE;
    store_release(ingest->writer, &process->hold);
    if (process->name) {
        struct store_record record = record_of(process);
        store_append(ingest->writer, &record);
        trigger_if_abnormal(ingest, process);
    }
    map_remove(&ingest->processes, process->pid);
    if (process->pidfd >= 0)
        close(process->pidfd);
    forget_code(ingest, process, NULL);
    map_free(&process->outer_tids);
    free(process->name);
    free(process->command);
    free(process);
}

/* Its sampler has no more to say of it. Someone else may yet know how it ended. */
static void release(struct ingest *ingest, struct ingest_process *process, uint64_t end_ns)
{
    for (struct ingest_thread *thread = process->threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread->sampler)
            ingest_threads_close(ingest, thread, end_ns,
                                 process->ending != WIRE_ENDING_NONE &&
                                     thread->tid != process->pid);
    }
    process->sampler = NULL;
    process->end_ns = end_ns;
    process->expires_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;
}

static void replace_text(char **text, const void *bytes, size_t size)
{
    free(*text);
    *text = text_utf8_new(bytes, size < STORE_TEXT_BYTES_MAX ? size : STORE_TEXT_BYTES_MAX);
}

const char *ingest_processes_announce(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest *ingest = stream->ingest;
    const struct wire_process *news = &in->process;
    struct ingest_process *process = ingest_processes_get(ingest, news->pid);
    if (!process)
        return "is past the limit of 16384 live processes";
    struct ingest_process *parent = map_get_pointer(&ingest->processes, news->parent_pid);

    if (process->sampler && process->sampler != stream)
        release(ingest, process, news->time_ns);
    if (news->event == WIRE_PROCESS_EXECED)
        rings_process_ended(ingest->rings, process->pid, news->time_ns);
    if (news->event == WIRE_PROCESS_FORKED && parent && parent != process)
        forget_code(ingest, process, space_copy_new(parent->space));
    else if (news->event == WIRE_PROCESS_EXECED || (process->name && !process->sampler))
        forget_code(ingest, process, space_new());
    if (!process->name) {
        process->start_ns = news->time_ns;
        process->parent_pid = news->parent_pid;
    }
    if (process->ending == WIRE_ENDING_VANISHED)
        process->ending = WIRE_ENDING_NONE;
    if (process->pidfd < 0 && news->pid == stream->hello.pid) {
        process->outer_pid =
            stream->hello.flags & WIRE_HELLO_OUTSIDE ? (int)news->pid : stream->peer_pid;
        process->pidfd = (int)syscall(SYS_pidfd_open, process->outer_pid, 0);
    }
    process->sampler = stream;
    process->end_ns = 0;
    replace_text(&process->name, news->name, sizeof news->name);
    replace_text(&process->command, in->tail, in->tail_size);

    struct store_record record = record_of(process);
    record.values[STORE_PROCESS_ENDING] = WIRE_ENDING_NONE;
    store_hold(ingest->writer, &process->hold, &record);
    return NULL;
}

const char *ingest_processes_end(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_process_end *end = &in->process_end;
    struct ingest_process *process = ingest_processes_get(stream->ingest, end->pid);
    if (!process)
        return NULL;
    if (end->ending > WIRE_ENDING_VANISHED)
        return "names an unknown ending";
    if (process->ending != WIRE_ENDING_EXITED && process->ending != WIRE_ENDING_SIGNALED) {
        process->ending = end->ending;
        process->code = end->code;
    }
    if (process->sampler != stream)
        return NULL;
    release(stream->ingest, process, end->time_ns);
    if (end->pid != stream->hello.pid)
        finish(stream->ingest, process);
    return NULL;
}

const char *ingest_processes_usage(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_usage *usage = &in->usage;
    struct ingest_process *process = map_get_pointer(&stream->ingest->processes, usage->pid);
    if (!process)
        return NULL;
    bool has_delta = process->cpu_ns && usage->cpu_ns > process->cpu_ns;
    store_append(stream->ingest->writer,
                 &(struct store_record){
                     .type = STORE_USAGE,
                     .pid = usage->pid,
                     .time_ns = usage->time_ns,
                     .values = {usage->resident_bytes / 1024,
                                has_delta ? usage->cpu_ns / 1000 - process->cpu_ns / 1000 : 0}});
    process->cpu_ns = usage->cpu_ns | 1;
    return NULL;
}

void ingest_processes_abandon(struct ingest_stream *stream)
{
    struct ingest *ingest = stream->ingest;
    /* The silence of `record` or `attach` says nothing about their target. */
    bool vanished = !stream->said_bye && !(stream->hello.flags & WIRE_HELLO_OUTSIDE);

    map_each (entry, &ingest->processes) {
        struct ingest_process *process = entry->pointer;
        if (process->sampler != stream)
            continue;
        if (vanished && process->ending == WIRE_ENDING_NONE) {
            process->ending = WIRE_ENDING_VANISHED;
            /* An older kernel forgets as soon as the parent has reaped it. */
            ingest_endings_look_up(process);
        }
        release(ingest, process, stream->time_ns);
    }
}

void ingest_processes_expire(struct ingest *ingest, uint64_t now_ns)
{
    VEC(struct ingest_process *) expired = {0};

    map_each (entry, &ingest->processes) {
        struct ingest_process *process = entry->pointer;
        if (process->jit_grew)
            ingest_code_name_late(ingest, process);
        if (!process->sampler && process->expires_ns < now_ns)
            vec_push(&expired, process);
    }
    vec_each (process, &expired)
        finish(ingest, *process);
    vec_free(&expired);
}

uint64_t ingest_sampled_until(struct ingest *ingest, uint32_t pid)
{
    const struct ingest_process *process = map_get_pointer(&ingest->processes, pid);
    if (!process || !process->name)
        return 0;
    return process->sampler ? process->sampler->time_ns : UINT64_MAX;
}
