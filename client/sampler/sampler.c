/* Starts and stops the sampler, whichever engine it has, and its connections to the daemon. */
#include "client/sampler/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "client/engines/engines.h"
#include "client/os/machine.h"
#include "client/os/syscall.h"
#include "client/sampler/step.h"
#include "client/tasks/processes.h"
#include "client/tasks/threads.h"

/* What a daemon that is killed may have received and not stored. */
#define UNSTORED_NS (250 * OS_MS)
/* Well within the time for which the daemon waits for a hello. */
#define SLOW_OPENING_NS (2 * OS_SECOND)

struct sampler {
    struct steps steps;
    struct tasks tasks;
    bool has_engine;
};

void sampler_make_id(char id[WIRE_ID_SIZE])
{
    enum {
        LENGTH = 10
    };
    static const char digits[] = "0123456789abcdefghjkmnpqrstvwxyz";
    uint64_t bits = os_clock_ns(CLOCK_REALTIME) * (uint64_t)(2 * getpid() + 1);

    (void)!getrandom(&bits, sizeof bits, GRND_NONBLOCK);
    memset(id, 0, WIRE_ID_SIZE);
    for (int i = 0; i < LENGTH; i++, bits >>= 5)
        id[i] = digits[bits % 32];
}

static void greet(struct sampler *sampler, int socket)
{
    struct tasks *tasks = &sampler->tasks;
    const struct sampler_settings *settings = &tasks->settings;
    struct wire_hello hello = {
        .magic = WIRE_MAGIC,
        .version = WIRE_VERSION,
        .role = WIRE_ROLE_SAMPLER,
        .time_ns = os_now_ns(),
        .wall_ns = os_clock_ns(CLOCK_REALTIME),
        .pid = (uint32_t)tasks->target.pid,
        .flags = (settings->cpu_time ? WIRE_HELLO_CPU_TIME : 0) |
                 (settings->rate_is_default ? WIRE_HELLO_DEFAULT_RATE : 0) |
                 (os_socket_peer(socket).pid == 0 ? WIRE_HELLO_INNER_IDS : 0) |
                 (tasks->target.inside ? 0 : WIRE_HELLO_KEEP | WIRE_HELLO_OUTSIDE),
        .interval_ns = sampler_interval_ns(settings),
        .architecture = CPU_ELF_MACHINE,
    };

    memcpy(hello.recording, settings->recording, sizeof hello.recording);
    memcpy(hello.name, settings->name, sizeof hello.name);
    stream_begin(&tasks->stream, socket, &hello);
    sampler->steps.own_cpu_base_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int start_engine(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE])
{
    struct tasks *tasks = &sampler->tasks;
    uint64_t start_ns = os_now_ns();

    sampler->has_engine = true;
    int status = tasks->engine->open(tasks, message);
    if (status < 0)
        return status;
    tasks->started = true;
    /* Nothing has been sent yet, so another connection will do as well. */
    if (os_now_ns() > start_ns + SLOW_OPENING_NS)
        stream_replace_socket(&tasks->stream, os_socket_connect(tasks->settings.socket_path));
    step_put_quality(&sampler->steps, os_now_ns(), STREAM_VITAL);
    stream_flush(&tasks->stream);
    return 0;
}

int sampler_open(const struct sampler_settings *settings, const struct sampler_target *target,
                 struct sampler **opened, char message[SAMPLER_MESSAGE_SIZE])
{
    /* First, since a client with no daemon tries this again and again. */
    int socket = os_socket_connect(settings->socket_path);

    *opened = NULL;
    if (socket < 0) {
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "no daemon of this user's answers at %s; start `profd`", settings->socket_path);
        return -ENOTCONN;
    }
    if (!os_proc_is_ours()) {
        os_close_fd(socket);
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "/proc does not show this pid namespace; mount one that does, as `unshare "
                 "--mount-proc` would, or run `profd record` outside it");
        return -ENOENT;
    }
    snprintf(message, SAMPLER_MESSAGE_SIZE,
             "there is no memory for the sampler; raise `ulimit -v`");
    struct sampler *sampler = os_pages_new(sizeof *sampler);
    int status =
        sampler ? tasks_open(&sampler->tasks, settings, target, engines_find(target)) : -ENOMEM;
    if (status < 0) {
        os_close_fd(socket);
    } else {
        sampler->steps.tasks = &sampler->tasks;
        greet(sampler, socket);
        status = start_engine(sampler, message);
    }
    if (status < 0)
        sampler_free(sampler);
    else
        *opened = sampler;
    return status;
}

uint64_t sampler_step(struct sampler *sampler)
{
    return step_take(&sampler->steps, STEP_ROUTINE);
}

void sampler_flush(struct sampler *sampler)
{
    step_take(&sampler->steps, STEP_PUBLISH);
}

int sampler_descriptor(const struct sampler *sampler)
{
    const struct tasks *tasks = &sampler->tasks;
    return tasks->engine->descriptor ? tasks->engine->descriptor(tasks) : -1;
}

int sampler_reconnect(struct sampler *sampler)
{
    struct tasks *tasks = &sampler->tasks;
    struct wire_quality *quality = &tasks->stream.quality;
    int socket = os_socket_connect(tasks->settings.socket_path);

    if (socket < 0)
        return socket;
    greet(sampler, socket);
    uint64_t now_ns = os_now_ns();
    /* The new daemon counts from zero, so it is told only of what the old one missed. */
    uint64_t lost =
        quality->samples_lost - sampler->steps.lost_while_connected + tasks->stream.stacks_unsent;
    *quality = (struct wire_quality){.samples_taken = lost,
                                     .samples_lost = lost,
                                     .engine = quality->engine,
                                     .stack_bytes = quality->stack_bytes};
    tasks->stream.stacks_unsent = sampler->steps.lost_while_connected = 0;
    memset(tasks->files.hashes, 0, sizeof tasks->files.hashes);
    for (struct process *process = tasks->processes; process; process = process->next) {
        jit_files_rewind(&process->mappings.jit);
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            threads_restart(tasks, thread, now_ns);
    }
    step_announce_all(&sampler->steps, now_ns);
    sampler_note_gap(sampler, sampler->steps.connected_ns);
    return 0;
}

void sampler_note(struct sampler *sampler, uint64_t since_ns, const char *text)
{
    stream_put_note(&sampler->tasks.stream, since_ns, text);
}

void sampler_warn(struct sampler *sampler, const char *text)
{
    stream_warn(&sampler->tasks.stream, "%s", text);
}

void sampler_note_gap(struct sampler *sampler, uint64_t since_ns)
{
    sampler_note(sampler, excess(since_ns, UNSTORED_NS),
                 "The daemon was away, so nothing was recorded.");
}

pid_t sampler_survivor(const struct sampler *sampler)
{
    struct os_task_stat stat;

    for (const struct process *each = sampler->tasks.processes; each; each = each->next)
        if (each->pid != sampler->tasks.target.pid &&
            os_task_stat(each->pid, each->pid, &stat) == 0 && stat.mapped_bytes)
            return each->pid;
    return 0;
}

void sampler_each_process(const struct sampler *sampler, void (*visit)(void *context, pid_t pid),
                          void *context)
{
    for (const struct process *each = sampler->tasks.processes; each; each = each->next)
        visit(context, each->pid);
}

void sampler_leave_out(struct sampler *sampler, pid_t pid)
{
    sampler->tasks.target.own_tids[1] = pid;
}

int sampler_borrow_cpu(struct sampler *sampler)
{
    struct tasks *tasks = &sampler->tasks;
    struct thread *chosen = NULL;
    struct os_task_stat stat;
    uint64_t awake = 0;

    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy)
        if (!thread->skipped && ledger_activity(thread->ledger) != LEDGER_ASLEEP &&
            tasks_random(tasks, ++awake) == 0)
            chosen = thread;
    if (!chosen || os_task_stat(chosen->process->pid, chosen->tid, &stat) < 0 || stat.state != 'R')
        return -1;
    if (tasks->plan.states->was_paused && tasks->target.engine != WIRE_ENGINE_PAUSE)
        tasks->plan.states->was_paused(chosen, true);
    return stat.cpu;
}

void sampler_put_speed(struct sampler *sampler, uint64_t time_ns, uint64_t rounds_a_ms)
{
    struct wire_speed speed = {.time_ns = time_ns, .rounds_a_ms = rounds_a_ms};
    stream_put(&sampler->tasks.stream, STREAM_DROPPABLE, WIRE_SPEED, &speed, sizeof speed, NULL, 0);
}

bool sampler_is_connected(const struct sampler *sampler)
{
    return sampler->tasks.stream.socket >= 0;
}

struct wire_quality sampler_quality(const struct sampler *sampler)
{
    return sampler->tasks.stream.quality;
}

/* Returns the time up to which the last of them is accounted for. */
static uint64_t leave_threads(struct tasks *tasks, uint64_t stepped_ns)
{
    uint64_t latest_ns = stepped_ns;

    for (struct process *process = tasks->processes; process; process = process->next) {
        while (process->threads) {
            uint64_t until_ns = tasks->plan.states->known_until_ns(process->threads, stepped_ns);
            threads_leave(tasks, process->threads, until_ns);
            latest_ns = most(latest_ns, until_ns);
        }
    }
    return latest_ns;
}

void sampler_finish(struct sampler *sampler, enum wire_ending ending, int code,
                    uint64_t patience_ns)
{
    struct tasks *tasks = &sampler->tasks;
    struct stream *stream = &tasks->stream;

    /* With a large backlog, make room first: the last records must not be the ones dropped. */
    if (stream_backlog(stream) > stream->capacity / 4)
        stream_drain(stream, patience_ns / 2);
    /* Twice, so that the stacks of the latest sleeps are read and then known to be theirs. */
    step_gather(&sampler->steps, STEP_ROUTINE);
    step_gather(&sampler->steps, STEP_LAST);
    /* Only that step may have shown the target to be gone, and its last names to be in our /tmp. */
    processes_send_code(tasks, os_now_ns(), true);
    const struct process *target = processes_find(tasks, tasks->target.pid);
    uint64_t end_ns = target && !target->threads ? target->end_ns : 0;
    uint64_t now_ns = leave_threads(tasks, tasks->step_ns);

    end_ns = end_ns ? end_ns : now_ns;
    if (ending != WIRE_ENDING_NONE)
        processes_send_end(tasks, tasks->target.pid, end_ns, ending, code);
    step_put_quality(&sampler->steps, tasks->processes && tasks->processes->next ? now_ns : end_ns,
                     STREAM_VITAL);
    stream_put_vital(stream, WIRE_BYE, &(struct wire_bye){.time_ns = stream->quality.time_ns},
                     sizeof(struct wire_bye), NULL);
    stream_drain(stream, patience_ns / 2);
    stream_disconnect(stream);
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    struct tasks *tasks = &sampler->tasks;
    stream_disconnect(&tasks->stream);
    while (tasks->processes)
        processes_free(tasks, tasks->processes);
    if (sampler->has_engine && tasks->engine->close)
        tasks->engine->close(tasks);
    tasks_close(tasks);
    os_pages_free(sampler, sizeof *sampler);
}
