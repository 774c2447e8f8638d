/* Starts and stops the sampler, whichever engine it has, and its connections to the daemon. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/sampler/perf.h"
#include "client/sampler/state.h"

#define IDLE_QUALITY_EVERY_NS (96 * OS_MS)
/* What a daemon that is killed may have received and not stored. */
#define UNSTORED_NS (250 * OS_MS)

enum {
    BUFFER_INSIDE = 2 << 20,
    BUFFER_OUTSIDE = 16 << 20,
    SLEEP_STACK_BYTES = 64 << 10,
    TIMER_GAP_TICKS = 10,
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

void sampler_put_vital(struct sampler *sampler, enum wire_type type, const void *record,
                       size_t size, const char *text)
{
    if (stream_put(&sampler->stream, STREAM_VITAL, type, record, size, text,
                   text ? strlen(text) : 0))
        return;
    sampler->quality.records_lost++;
    sampler->needs_rescan = true;
}

void sampler_note(struct sampler *sampler, uint64_t since_ns, const char *text)
{
    uint64_t now_ns = os_now_ns();
    struct wire_note note = {.time_ns = since_ns ? since_ns : now_ns,
                             .duration_ns = since_ns ? now_ns - since_ns : 0};
    sampler_put_vital(sampler, WIRE_NOTE, &note, sizeof note, text);
}

void sampler_put_quality(struct sampler *sampler, uint64_t now_ns, enum stream_rank rank)
{
    struct wire_quality *quality = &sampler->quality;
    quality->time_ns = now_ns;
    quality->own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler->own_cpu_ns;
    stream_put(&sampler->stream, rank, WIRE_QUALITY, quality, sizeof *quality, NULL, 0);
    sampler->quality_due_ns = now_ns + IDLE_QUALITY_EVERY_NS;
}

static void greet(struct sampler *sampler, int socket)
{
    const struct sampler_settings *settings = &sampler->settings;
    struct wire_hello hello = {
        .magic = WIRE_MAGIC,
        .version = WIRE_VERSION,
        .role = WIRE_ROLE_SAMPLER,
        .time_ns = os_now_ns(),
        .wall_ns = os_clock_ns(CLOCK_REALTIME),
        .pid = (uint32_t)sampler->target.pid,
        .flags = (settings->cpu_time ? WIRE_HELLO_CPU_TIME : 0) |
                 (sampler->target.inside ? 0 : WIRE_HELLO_KEEP),
        .interval_ns = sampler->rules.interval_ns,
    };

    memcpy(hello.recording, settings->recording, sizeof hello.recording);
    memcpy(hello.name, settings->name, sizeof hello.name);
    stream_begin(&sampler->stream, socket, &hello);
}

static void set_rules(struct sampler *sampler)
{
    struct ledger_rules *rules = &sampler->rules;
    uint64_t interval_ns = rules->interval_ns = OS_SECOND / sampler->settings.rate_hz;
    struct timespec tick;

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    sampler->tick_ns = (uint64_t)tick.tv_nsec;
    sampler->stale_ns = sampler->tick_ns + sampler->tick_ns / 4;
    sampler->polls = sampler->target.engine != WIRE_ENGINE_PERF || sampler->settings.no_switches;
    rules->gaps_are_kernel = sampler->target.engine == WIRE_ENGINE_PERF;
    if (!sampler->polls) {
        rules->gap_ns = interval_ns + interval_ns / 4;
        rules->lead_ns = interval_ns / 2;
    } else if (sampler->target.engine == WIRE_ENGINE_POLL) {
        rules->gap_ns = interval_ns;
    } else {
        /* Samples are handled before the clocks that they belong to are read. */
        rules->lead_ns = 4 * STEP_MAX_NS + 2 * interval_ns;
        rules->gap_ns = 2 * interval_ns + (sampler->target.engine == WIRE_ENGINE_TIMER
                                               ? TIMER_GAP_TICKS * sampler->tick_ns
                                               : 2 * OS_MS);
    }
}

static int start_engine(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE])
{
    const struct sampler_target *target = &sampler->target;
    struct process *process = NULL;
    struct rlimit limit;

    if (target->engine == WIRE_ENGINE_NONE)
        return 0;
    if (!target->before_exec && !(process = processes_discover(sampler, target->pid))) {
        snprintf(message, SAMPLER_MESSAGE_SIZE, "process %d has ended, or /proc does not show it",
                 target->pid);
        return -ESRCH;
    }
    int status = target->engine == WIRE_ENGINE_PERF    ? perf_open(sampler, message)
                 : target->engine == WIRE_ENGINE_TIMER ? timer_open(sampler, message)
                                                       : 0;
    getrlimit(RLIMIT_NOFILE, &limit);
    sampler->spare_fds = (uint32_t)least(
        excess(limit.rlim_cur, (sampler->perf ? sampler->perf->fd_count : 0) + STREAM_FDS_MAX) / 2,
        THREADS_MAX);
    if (status == 0 && process && !sampler->perf)
        processes_scan(sampler, process);
    sampler->started = true;
    return status;
}

/* NULL if there is no memory. */
static struct sampler *allocate(const struct sampler_settings *settings,
                                const struct sampler_target *target)
{
    struct sampler *sampler = os_pages_new(sizeof *sampler);

    if (!sampler)
        return NULL;
    sampler->settings = *settings;
    sampler->target = *target;
    sampler->thread_pool.item_size = sizeof(struct thread);
    sampler->process_pool.item_size = sizeof(struct process);
    sampler->quality.engine = target->engine;
    sampler->quality.stack_bytes =
        (uint32_t)least(settings->stack_bytes, WIRE_SAMPLE_STACK_MAX) / 8 * 8;
    sampler->sleep_stack_bytes = SLEEP_STACK_BYTES;
    sampler->own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->scratch = os_pages_new(WIRE_STACK_MAX);
    set_rules(sampler);
    if (stream_open(&sampler->stream, target->inside ? BUFFER_INSIDE : BUFFER_OUTSIDE) == 0 &&
        sampler->scratch)
        return sampler;
    sampler_free(sampler);
    return NULL;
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
    snprintf(message, SAMPLER_MESSAGE_SIZE,
             "there is no memory for the sampler; raise `ulimit -v`");
    struct sampler *sampler = allocate(settings, target);
    if (!sampler) {
        close(socket);
        return -ENOMEM;
    }
    greet(sampler, socket);
    int status = start_engine(sampler, message);
    if (status < 0) {
        sampler_free(sampler);
        return status;
    }
    sampler_put_quality(sampler, os_now_ns(), STREAM_VITAL);
    stream_flush(&sampler->stream);
    *opened = sampler;
    return 0;
}

int sampler_reconnect(struct sampler *sampler)
{
    int socket = os_socket_connect(sampler->settings.socket_path);

    if (socket < 0)
        return socket;
    greet(sampler, socket);
    uint64_t now_ns = os_now_ns();
    /* The new daemon counts from zero, so it is told only of what the old one missed. */
    struct wire_quality *quality = &sampler->quality;
    uint64_t lost =
        quality->samples_lost - sampler->lost_while_connected + sampler->stream.stacks_unsent;
    *quality = (struct wire_quality){.samples_taken = lost,
                                     .samples_lost = lost,
                                     .engine = quality->engine,
                                     .stack_bytes = quality->stack_bytes};
    sampler->stream.stacks_unsent = 0;
    sampler->own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    memset(sampler->files, 0, sizeof sampler->files);
    for (struct process *process = sampler->processes; process; process = process->next) {
        process->perf_map.offset = process->jitdump.offset = 0;
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            thread->start_ns = now_ns;
            ledger_begin(&thread->ledger, now_ns, thread->ledger.activity);
            threads_mark_busy(sampler, thread);
        }
    }
    step_announce_all(sampler, now_ns);
    sampler_note_gap(sampler, sampler->connected_ns);
    return 0;
}

void sampler_note_gap(struct sampler *sampler, uint64_t since_ns)
{
    sampler_note(sampler, excess(since_ns, UNSTORED_NS),
                 "The daemon was away, so nothing was recorded.");
}

bool sampler_is_connected(const struct sampler *sampler)
{
    return sampler->stream.socket >= 0;
}

bool sampler_has_threads(const struct sampler *sampler)
{
    return sampler->thread_count;
}

struct wire_quality sampler_quality(const struct sampler *sampler)
{
    return sampler->quality;
}

void sampler_finish(struct sampler *sampler, enum wire_ending ending, int code,
                    uint64_t patience_ns)
{
    const struct process *target = processes_find(sampler, sampler->target.pid);

    /* With a large backlog, make room first: the last records must not be the ones dropped. */
    if (stream_backlog(&sampler->stream) > sampler->stream.capacity / 4)
        stream_drain(&sampler->stream, patience_ns / 2);
    /* Twice, so that the stacks of the latest sleeps are read and then known to be theirs. */
    step_gather(sampler, false, false);
    step_gather(sampler, false, true);
    uint64_t now_ns = sampler->polls ? os_now_ns() : sampler->stepped_ns;
    uint64_t end_ns = target && !target->threads && target->end_ns ? target->end_ns : now_ns;

    for (struct process *process = sampler->processes; process; process = process->next)
        while (process->threads)
            threads_leave(sampler, process->threads,
                          sampler->polls ? process->threads->poll.at_ns : now_ns);
    if (ending != WIRE_ENDING_NONE)
        processes_send_end(sampler, sampler->target.pid, end_ns, ending, code);
    sampler_put_quality(sampler, sampler->processes && sampler->processes->next ? now_ns : end_ns,
                        STREAM_VITAL);
    sampler_put_vital(sampler, WIRE_BYE, &(struct wire_bye){.time_ns = sampler->quality.time_ns},
                      sizeof(struct wire_bye), NULL);
    stream_drain(&sampler->stream, patience_ns / 2);
    stream_disconnect(&sampler->stream);
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    stream_close(&sampler->stream);
    while (sampler->processes)
        processes_free(sampler, sampler->processes);
    if (sampler->target.engine == WIRE_ENGINE_TIMER)
        timer_close();
    perf_close(sampler->perf);
    os_pool_free(&sampler->thread_pool);
    os_pool_free(&sampler->process_pool);
    os_pages_free(sampler->scratch, WIRE_STACK_MAX);
    os_pages_free(sampler, sizeof *sampler);
}
