/* The processes of a recording, from their first record to how they ended. */
#include "daemon/ingest/processes.h"

#include <signal.h>

#include "daemon/base/clock.h"
#include "daemon/base/signals.h"
#include "daemon/base/text.h"

/* How long a process with no sampler may take to come back from an exec, or to be reaped. */
#define LINGER_NS (2 * CLOCK_SECOND)

enum {
    PROCESSES_MAX = 16384
};

struct ingest_process *ingest_processes_get(struct ingest_processes *processes, uint32_t pid)
{
    struct ingest_process *process = ingest_processes_find(processes, pid);
    if (process || processes->by_pid.count >= PROCESSES_MAX)
        return process;
    process = memory_new(sizeof *process);
    *process = (struct ingest_process){
        .pid = pid,
        .expires_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS,
        .ending.pidfd = -1,
        .code = {.writer = processes->writer, .pid = pid, .space = space_new()},
        .threads.pid = pid,
    };
    map_put_pointer(&processes->by_pid, pid, process);
    return process;
}

struct ingest_program *ingest_processes_ended_program(const struct ingest_processes *processes,
                                                      uint32_t pid, uint64_t time_ns)
{
    const struct ingest_process *process = ingest_processes_find(processes, pid);

    if (process && process->name && process->exec_ns < time_ns)
        return NULL;
    return ingest_programs_find(&processes->ended, pid, time_ns);
}

/* The process is left with that space, which may be NULL. */
static void end_program(struct ingest_processes *processes, struct ingest_process *process,
                        uint64_t end_ns, struct space *space)
{
    if (process->name) {
        ingest_programs_keep(&processes->ended,
                             (struct ingest_program){
                                 .code = process->code,
                                 .exec_ns = process->exec_ns,
                                 .end_ns = end_ns,
                                 .expires_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS,
                             });
        process->code = (struct ingest_code){.writer = processes->writer, .pid = process->pid};
        process->exec_ns = end_ns;
    }
    ingest_code_replace(&process->code, space);
}

static struct store_record record_of(const struct ingest_process *process, enum wire_ending how)
{
    return (struct store_record){
        .type = STORE_PROCESS,
        .pid = process->pid,
        .time_ns = process->start_ns,
        .duration_ns =
            process->end_ns > process->start_ns ? process->end_ns - process->start_ns : 0,
        .values[STORE_PROCESS_PARENT] = process->parent_pid,
        .values[STORE_PROCESS_ENDING] = how,
        .values[STORE_PROCESS_CODE] = process->ending.code,
        .texts[STORE_PROCESS_NAME] = process->name,
        .texts[STORE_PROCESS_COMMAND] = process->command,
    };
}

/* NULL for an ordinary end. */
static char *crash_new(const struct ingest_process *process)
{
    int signal = process->ending.code;

    if (process->ending.how == WIRE_ENDING_VANISHED)
        return memory_printf("%s vanished", process->name);
    if (process->ending.how != WIRE_ENDING_SIGNALED || signal == SIGINT || signal == SIGTERM ||
        signal == SIGPIPE || signal == SIGHUP)
        return NULL;
    return signals_name(signal)
               ? memory_printf("%s was killed by %s", process->name, signals_name(signal))
               : memory_printf("%s was killed by signal %d", process->name, signal);
}

static void finish(struct ingest_processes *processes, struct ingest_process *process)
{
    struct ingest_ending *ending = &process->ending;
    bool ended = ending->how != WIRE_ENDING_NONE;

    if (ended)
        processes->on_program_end(processes->context, process->pid, process->end_ns);
    while (process->threads.first)
        ingest_threads_close(processes->threads, process->threads.first, process->end_ns, ended);
    if (ending->how == WIRE_ENDING_UNKNOWN)
        ingest_ending_look_up(ending);
    /* One that lives on ran a program that has no client, or its connection was cut. */
    if (ending->how == WIRE_ENDING_VANISHED && !ingest_ending_look_up(ending))
        ending->how = WIRE_ENDING_NONE;
    ingest_level_end(&process->usage, processes->writer, process->end_ns);
    store_release(processes->writer, &process->hold);
    if (process->name) {
        struct store_record record = record_of(process, ending->how);
        char *crash = crash_new(process);
        store_append(processes->writer, &record);
        if (crash)
            processes->on_crash(processes->context, process->pid, process->end_ns, crash);
        free(crash);
    }
    map_remove(&processes->by_pid, process->pid);
    ingest_ending_close(ending);
    end_program(processes, process, process->end_ns, NULL);
    map_free(&process->threads.outer_tids);
    free(process->name);
    free(process->command);
    free(process);
}

/* Its sampler has no more to say of it. Someone else may yet know how it ended. */
static void release(struct ingest_processes *processes, struct ingest_process *process,
                    uint64_t end_ns)
{
    bool ended = process->ending.how != WIRE_ENDING_NONE;

    for (struct ingest_thread *thread = process->threads.first, *next; thread; thread = next) {
        next = thread->next;
        if (thread->announced)
            ingest_threads_close(processes->threads, thread, end_ns,
                                 ended && thread->tid != process->pid);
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

bool ingest_processes_announce(struct ingest_processes *processes,
                               const struct ingest_client *sampler, const struct wire_process *news,
                               const void *command, size_t command_size)
{
    struct ingest_process *process = ingest_processes_get(processes, news->pid);
    struct ingest_process *parent = ingest_processes_find(processes, news->parent_pid);

    if (!process)
        return false;
    uint64_t sampled_until_ns = process->sampler ? process->sampler->time_ns : process->end_ns;
    if (process->sampler && process->sampler != sampler)
        release(processes, process, news->time_ns);
    if (news->event == WIRE_PROCESS_EXECED)
        processes->on_program_end(processes->context, process->pid, news->time_ns);
    if (news->event == WIRE_PROCESS_FORKED && parent && parent != process)
        ingest_code_inherit(&process->code, &parent->code, news->time_ns);
    else if (news->event == WIRE_PROCESS_EXECED)
        end_program(processes, process, news->time_ns, space_new());
    else if (process->name && !process->sampler)
        end_program(processes, process, sampled_until_ns, space_new());
    if (!process->name) {
        process->start_ns = news->time_ns;
        process->parent_pid = news->parent_pid;
    }
    if (process->ending.how == WIRE_ENDING_VANISHED)
        process->ending.how = WIRE_ENDING_NONE;
    if (news->pid == sampler->hello.pid)
        ingest_ending_watch(&process->ending, sampler->hello.flags & WIRE_HELLO_OUTSIDE
                                                  ? (int)news->pid
                                                  : sampler->peer_pid);
    process->sampler = sampler;
    process->end_ns = 0;
    replace_text(&process->name, news->name, sizeof news->name);
    if (news->event == WIRE_PROCESS_FORKED && parent && parent != process && parent->command &&
        !(command_size && *(const char *)command)) {
        command = parent->command;
        command_size = strlen(parent->command);
    }
    /* One that is ending has no command line any more. */
    if (!process->command || news->event != WIRE_PROCESS_SEEN ||
        (command_size && *(const char *)command))
        replace_text(&process->command, command, command_size);

    struct store_record record = record_of(process, WIRE_ENDING_NONE);
    store_hold(processes->writer, &process->hold, &record);
    return true;
}

void ingest_processes_end(struct ingest_processes *processes, const struct ingest_client *sampler,
                          const struct wire_process_end *end)
{
    struct ingest_process *process = ingest_processes_get(processes, end->pid);
    if (!process)
        return;
    if (process->ending.how != WIRE_ENDING_EXITED && process->ending.how != WIRE_ENDING_SIGNALED) {
        process->ending.how = end->ending;
        process->ending.code = end->code;
    }
    if (process->sampler != sampler)
        return;
    release(processes, process, end->time_ns);
    if (end->pid != sampler->hello.pid)
        finish(processes, process);
}

void ingest_processes_add_usage(struct ingest_processes *processes, const struct wire_usage *usage)
{
    struct ingest_process *process = ingest_processes_find(processes, usage->pid);
    struct store_record record = {
        .type = STORE_USAGE,
        .pid = usage->pid,
        .time_ns = usage->time_ns,
        .values[STORE_USAGE_RESIDENT_KIB] = usage->resident_bytes / 1024,
    };

    if (!process)
        return;
    if (process->cpu_ns && usage->cpu_ns > process->cpu_ns)
        record.values[STORE_USAGE_CPU_US] = usage->cpu_ns / 1000 - process->cpu_ns / 1000;
    ingest_level_set(&process->usage, processes->writer, &record);
    ingest_level_hold(&process->usage, processes->writer);
    process->cpu_ns = usage->cpu_ns | 1;
}

void ingest_processes_abandon(struct ingest_processes *processes,
                              const struct ingest_client *sampler)
{
    bool vanished = !sampler->said_bye && !(sampler->hello.flags & WIRE_HELLO_OUTSIDE);

    map_each (entry, &processes->by_pid) {
        struct ingest_process *process = entry->pointer;
        if (process->sampler != sampler)
            continue;
        if (vanished && process->ending.how == WIRE_ENDING_NONE) {
            process->ending.how = WIRE_ENDING_VANISHED;
            /* An older kernel forgets as soon as the parent has reaped it. */
            ingest_ending_look_up(&process->ending);
        }
        release(processes, process, sampler->time_ns);
    }
}

void ingest_processes_expire(struct ingest_processes *processes, uint64_t now_ns)
{
    VEC(struct ingest_process *) expired = {0};

    map_each (entry, &processes->by_pid) {
        struct ingest_process *process = entry->pointer;
        ingest_code_name_late(&process->code);
        if (!process->sampler && process->expires_ns < now_ns)
            vec_push(&expired, process);
    }
    vec_each (process, &expired)
        finish(processes, *process);
    vec_free(&expired);
    ingest_programs_expire(&processes->ended, now_ns);
}
