/* Starts, steps and stops the sampler, whichever engine it has. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/sampler/perf.h"
#include "client/sampler/state.h"

/* A host takes its buffer with it when it crashes, so a sampler inside sends more often. */
#define PUBLISH_INSIDE_NS (8 * OS_MS)
#define PUBLISH_OUTSIDE_NS (48 * OS_MS)
#define STEP_MAX_NS (10 * OS_MS)
#define USAGE_EVERY_NS (48 * OS_MS)
#define IDLE_QUALITY_EVERY_NS (96 * OS_MS)
#define RESCAN_EVERY_NS (500 * OS_MS)
/* What a daemon that is killed may have received and not stored. */
#define UNSTORED_NS (250 * OS_MS)

enum {
    BUFFER_INSIDE = 2 << 20,
    BUFFER_OUTSIDE = 16 << 20,
    SEND_AT_BYTES = 96 << 10,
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

static void put_quality(struct sampler *sampler, uint64_t now_ns, enum stream_rank rank)
{
    struct wire_quality *quality = &sampler->quality;
    quality->time_ns = now_ns;
    quality->own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler->own_cpu_ns;
    stream_put(&sampler->stream, rank, WIRE_QUALITY, quality, sizeof *quality, NULL, 0);
    sampler->quality_due_ns = now_ns + IDLE_QUALITY_EVERY_NS;
}

static int connect_to_daemon(struct sampler *sampler)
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
    return stream_connect(&sampler->stream, settings->socket_path, &hello);
}

static void set_rules(struct sampler *sampler)
{
    struct ledger_rules *rules = &sampler->rules;
    uint64_t interval_ns = rules->interval_ns = OS_SECOND / sampler->settings.rate_hz;
    struct timespec tick;

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    sampler->tick_ns = (uint64_t)tick.tv_nsec;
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

int sampler_open(const struct sampler_settings *settings, const struct sampler_target *target,
                 struct sampler **opened, char message[SAMPLER_MESSAGE_SIZE])
{
    struct sampler *sampler = os_pages_new(sizeof *sampler);

    snprintf(message, SAMPLER_MESSAGE_SIZE,
             "there is no memory for the sampler; raise `ulimit -v`");
    *opened = NULL;
    if (!sampler)
        return -ENOMEM;
    sampler->settings = *settings;
    sampler->target = *target;
    sampler->thread_pool.item_size = sizeof(struct thread);
    sampler->process_pool.item_size = sizeof(struct process);
    sampler->quality = (struct wire_quality){
        .engine = target->engine,
        .stack_bytes = (uint32_t)least(settings->stack_bytes, WIRE_SAMPLE_STACK_MAX) / 8 * 8};
    sampler->sleep_stack_bytes = SLEEP_STACK_BYTES;
    sampler->publish_every_ns = target->inside ? PUBLISH_INSIDE_NS : PUBLISH_OUTSIDE_NS;
    sampler->own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->scratch = os_pages_new(WIRE_STACK_MAX);
    set_rules(sampler);

    int status = stream_open(&sampler->stream, target->inside ? BUFFER_INSIDE : BUFFER_OUTSIDE);
    if (status == 0 && !sampler->scratch)
        status = -ENOMEM;
    if (status == 0 && (status = connect_to_daemon(sampler)) < 0) {
        snprintf(message, SAMPLER_MESSAGE_SIZE, "no daemon answers at %s (%s); start `profd`",
                 settings->socket_path, strerror(-status));
        status = -ENOTCONN;
    }
    if (status == 0)
        status = start_engine(sampler, message);
    if (status < 0) {
        sampler_free(sampler);
        return status;
    }
    put_quality(sampler, os_now_ns(), STREAM_VITAL);
    stream_flush(&sampler->stream);
    *opened = sampler;
    return 0;
}

static void announce_all(struct sampler *sampler, uint64_t now_ns)
{
    sampler->needs_rescan = false;
    sampler->rescan_due_ns = now_ns + RESCAN_EVERY_NS;
    for (struct process *process = sampler->processes; process; process = process->next) {
        if (!process->threads)
            continue;
        processes_announce(sampler, process, WIRE_PROCESS_SEEN, now_ns);
        mappings_forget(process);
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            threads_announce(sampler, thread, now_ns);
    }
}

int sampler_reconnect(struct sampler *sampler)
{
    int status = connect_to_daemon(sampler);
    uint64_t now_ns = os_now_ns();

    if (status < 0)
        return status;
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
    announce_all(sampler, now_ns);
    sampler_note_gap(sampler, sampler->connected_ns);
    return 0;
}

void sampler_note_gap(struct sampler *sampler, uint64_t since_ns)
{
    sampler_note(sampler, excess(since_ns, UNSTORED_NS),
                 "The daemon was away, so nothing was recorded.");
}

static void follow_advice(struct sampler *sampler)
{
    const struct wire_advice *advice = &sampler->stream.advice;
    uint32_t sample_bytes = (uint32_t)least(advice->sample_stack_bytes, WIRE_SAMPLE_STACK_MAX);
    uint32_t sleep_bytes = (uint32_t)least(advice->sleep_stack_bytes, WIRE_STACK_MAX);

    if (sample_bytes > sampler->quality.stack_bytes && sampler->perf)
        perf_grow(sampler, sample_bytes);
    else if (sample_bytes > sampler->quality.stack_bytes)
        sampler->quality.stack_bytes = sample_bytes;
    if (sleep_bytes <= sampler->sleep_stack_bytes)
        return;
    sampler->sleep_stack_bytes = sleep_bytes;
    for (struct process *process = sampler->processes; process; process = process->next) {
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            struct ledger_sleep *sleep = &thread->ledger.sleep;
            if (thread->ledger.activity == LEDGER_ASLEEP && sleep->copy_was_full) {
                sleep->tried = sleep->announced = false;
                threads_mark_busy(sampler, thread);
            }
        }
    }
}

/* Code is sent before the samples that need it. */
static void follow_code(struct sampler *sampler, uint64_t now_ns, bool last)
{
    if (!sampler->perf)
        discover_changes(sampler, now_ns);
    for (struct process *process = sampler->processes; process; process = process->next) {
        if (process->needs_mappings)
            mappings_scan(sampler, process);
        /* What the files hold now was written since the last step, so it is dated then. */
        if (process->usage_due || last)
            jit_files_follow(sampler, process, sampler->stepped_ns ? sampler->stepped_ns : now_ns,
                             last);
    }
}

/* Returns when the threads next need a look. */
static uint64_t gather(struct sampler *sampler, bool publish, bool last)
{
    uint64_t now_ns = os_now_ns(), due_ns;

    if (sampler->target.engine == WIRE_ENGINE_NONE)
        return UINT64_MAX;
    follow_code(sampler, now_ns, last);
    sampler->stepped_ns = now_ns = os_now_ns();
    if (sampler->perf)
        perf_drain(sampler, now_ns);
    else if (sampler->target.engine == WIRE_ENGINE_TIMER)
        timer_collect(sampler);
    if (sampler->polls) {
        due_ns = poll_threads(sampler, publish, last);
    } else {
        switches_tend(sampler, now_ns, publish);
        due_ns = now_ns < sampler->alert_until_ns ? now_ns + most(sampler->rules.interval_ns, OS_MS)
                                                  : UINT64_MAX;
    }
    if (now_ns >= sampler->usage_due_ns || last) {
        processes_send_usage(sampler, now_ns);
        sampler->usage_due_ns = now_ns + USAGE_EVERY_NS;
    }
    processes_reap(sampler);
    return due_ns;
}

static uint64_t step(struct sampler *sampler, bool publish)
{
    struct stream *stream = &sampler->stream;
    uint64_t now_ns = os_now_ns();

    publish |= now_ns >= sampler->publish_due_ns;
    if (sampler->needs_rescan && now_ns >= sampler->rescan_due_ns && stream->socket >= 0 &&
        stream_backlog(stream) < stream->capacity / 4)
        announce_all(sampler, now_ns);
    uint64_t due_ns = gather(sampler, publish, false);

    if (publish) {
        sampler->publish_due_ns = now_ns + sampler->publish_every_ns;
        if (stream_backlog(stream) || now_ns >= sampler->quality_due_ns)
            put_quality(sampler, now_ns, STREAM_DROPPABLE);
    }
    if (stream->socket >= 0) {
        sampler->connected_ns = now_ns;
        sampler->lost_while_connected = sampler->quality.samples_lost;
    }
    if (stream_backlog(stream) >= (publish || stream->fd_count ? 1 : SEND_AT_BYTES)) {
        stream_flush(stream);
        follow_advice(sampler);
    }
    return due_ns;
}

uint64_t sampler_step(struct sampler *sampler)
{
    uint64_t start_ns = os_now_ns();
    uint64_t period_ns =
        sampler->perf ? least(perf_patience_ns(sampler), STEP_MAX_NS) : STEP_MAX_NS;
    uint64_t due_ns = least(step(sampler, false), start_ns + period_ns);

    /* The daemon has fallen behind: offer it more soon. */
    if (sampler->stream.sent)
        due_ns = least(due_ns, start_ns + 2 * OS_MS);
    /* However long a step took, leave the target some peace. */
    return most(excess(due_ns, os_now_ns()), least(period_ns, OS_MS) / 4);
}

void sampler_flush(struct sampler *sampler)
{
    sampler->quality_due_ns = 0;
    step(sampler, true);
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
    gather(sampler, false, false);
    gather(sampler, false, true);
    uint64_t now_ns = sampler->polls ? os_now_ns() : sampler->stepped_ns;
    uint64_t end_ns = target && !target->threads && target->end_ns ? target->end_ns : now_ns;

    for (struct process *process = sampler->processes; process; process = process->next)
        while (process->threads)
            threads_leave(sampler, process->threads,
                          sampler->polls ? process->threads->poll.at_ns : now_ns);
    if (ending != WIRE_ENDING_NONE)
        processes_send_end(sampler, sampler->target.pid, end_ns, ending, code);
    put_quality(sampler, sampler->processes && sampler->processes->next ? now_ns : end_ns,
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
