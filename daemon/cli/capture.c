/* Drives the sampler for one recording, until something ends it. */
#include "daemon/cli/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/api/wake.h"
#include "client/os/proc.h"
#include "daemon/base/clock.h"
#include "daemon/cli/calibration.h"
#include "daemon/cli/message.h"
#include "daemon/cli/orphans.h"
#include "daemon/cli/terminal.h"
#include "daemon/model/tally.h"

/* A command whose terminal has gone gets this long to end on record. */
#define GRACE_NS CLOCK_SECOND
#define CHORES_EVERY_NS (250 * CLOCK_MS)
#define DAEMON_PATIENCE_NS (20 * CLOCK_SECOND)

enum {
    CHILDREN_PATIENCE_MS = 1500
};

static void raise_limit(int resource, struct rlimit *old)
{
    getrlimit(resource, old);
    setrlimit(resource, &(struct rlimit){old->rlim_max, old->rlim_max});
}

void capture_begin(struct capture *capture, struct daemon_handle *daemon, const char *default_name)
{
    struct sampler_settings *settings = &capture->settings;
    struct child_heritage *heritage = &capture->heritage;
    sigset_t caught;

    capture->daemon = daemon;
    snprintf(settings->socket_path, sizeof settings->socket_path, "%s", daemon_socket_path(daemon));
    snprintf(settings->name, sizeof settings->name, "%s",
             capture->options->name ? capture->options->name : default_name);
    raise_limit(RLIMIT_NOFILE, &heritage->files);
    raise_limit(RLIMIT_MEMLOCK, &heritage->locked_memory);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &heritage->on_child);

    relay_signals(&caught);
    capture->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    pthread_sigmask(SIG_BLOCK, &caught, &heritage->mask);
}

int capture_open_sampler(struct capture *capture, enum wire_engine engine, bool before_exec,
                         struct error *error)
{
    struct sampler_target target = {.pid = capture->pid,
                                    .others = capture->others,
                                    .engine = engine,
                                    .before_exec = before_exec,
                                    .adopts_orphans = capture->adopts_orphans,
                                    .own_tids = {capture->relay.witness}};
    char message[SAMPLER_MESSAGE_SIZE];
    int status = sampler_open(&capture->settings, &target, &capture->sampler, message);

    capture->engine = engine;
    capture->start_ns = clock_ns(CLOCK_MONOTONIC);
    return status < 0 ? error_set(error, status, "%s", message) : 0;
}

void capture_tell(struct capture *capture, const char *format, ...)
{
    char text[sizeof(struct error) * 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!capture->quiet)
        cli_say("%s", text);
    sampler_note(capture->sampler, 0, text);
}

/* Under nohup, a hangup does not ask to stop. */
static bool asks_to_stop(int number)
{
    struct sigaction action;
    if (number == SIGHUP)
        return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return number == SIGINT || number == SIGTERM || number == SIGQUIT;
}

static void take_signals(struct capture *capture)
{
    struct signalfd_siginfo caught;

    while (read(capture->signals, &caught, sizeof caught) == sizeof caught) {
        if (capture->is_child && !capture->has_ended)
            relay_pass(&capture->relay, &caught);
        if (asks_to_stop((int)caught.ssi_signo))
            capture->stop_signal = (int)caught.ssi_signo;
    }
}

/* Waits for the target's end, a signal, the end of the terminal, or work for the sampler. */
static void await_news(struct capture *capture, uint64_t timeout_ns)
{
    struct pollfd news[] = {
        {capture->has_ended ? -1 : capture->pidfd, POLLIN, 0},
        {capture->signals, POLLIN, 0},
        {capture->hung_up ? -1 : terminal_descriptor(), 0, 0},
        {capture->sampler ? sampler_descriptor(capture->sampler) : -1, POLLIN, 0}};
    struct timespec timeout = {(time_t)(timeout_ns / CLOCK_SECOND),
                               (long)(timeout_ns % CLOCK_SECOND)};

    ppoll(news, COUNT_OF(news), &timeout, NULL);
    capture->has_ended |= news[0].revents != 0;
    capture->hung_up |= news[2].revents != 0;
    if (news[1].revents || capture->has_ended)
        take_signals(capture);
}

/* It stays a zombie until capture_close, so that the sampler can still read its clocks. */
static enum wire_ending learn_ending(struct capture *capture, int *code)
{
    siginfo_t news = {0};

    if (!capture->has_ended)
        return WIRE_ENDING_NONE;
    if (!capture->is_child)
        return WIRE_ENDING_UNKNOWN;
    waitid(P_PID, (id_t)capture->pid, &news, WEXITED | WNOWAIT);
    bool is_signaled = news.si_code != CLD_EXITED;
    *code = news.si_status;
    capture->exit_status = is_signaled ? 128 + *code : *code;
    capture->interrupted = is_signaled && *code == SIGINT && capture->stop_signal == SIGINT;
    return is_signaled ? WIRE_ENDING_SIGNALED : WIRE_ENDING_EXITED;
}

static void show_progress(struct capture *capture, uint64_t now_ns)
{
    struct wire_quality own = sampler_quality(capture->sampler);
    struct daemon_figures stored = {
        .figures = {own.samples_taken - own.samples_lost, own.samples_lost}};
    struct error ignored;

    /* A sampler of our own must never wait for the daemon's answer. */
    if (capture->engine == WIRE_ENGINE_NONE)
        daemon_figures(capture->daemon, capture->settings.recording, &stored, &ignored);
    cli_progress("recording: %.0f s, %" PRIu64 " samples, %" PRIu64 " lost%s",
                 (double)(now_ns - capture->start_ns) / 1e9, stored.figures[STORE_QUALITY_SAMPLES],
                 stored.figures[STORE_QUALITY_SAMPLES_LOST],
                 capture->is_child ? "" : "; Ctrl-C stops and saves");
}

/* A new daemon has none of the target's zone rings. */
static void reconnect(struct capture *capture)
{
    if (sampler_reconnect(capture->sampler) == 0 && capture->engine != WIRE_ENGINE_NONE)
        capture_invite(capture);
}

static void reap_orphans(const struct capture *capture)
{
    if (capture->adopts_orphans)
        orphans_reap(capture->pid, capture->relay.witness);
}

static bool all_have_ended(const struct capture *capture)
{
    struct error ignored;

    for (const pid_t *other = capture->others; capture->has_ended && other && *other; other++)
        if (capture_check_pid(*other, &ignored) == 0)
            return false;
    return capture->has_ended;
}

static void sample_until_stopped(struct capture *capture)
{
    uint64_t duration_ns = capture->options->duration_ns;
    uint64_t stop_ns = duration_ns ? capture->start_ns + duration_ns : UINT64_MAX;
    uint64_t chores_ns = capture->start_ns + CHORES_EVERY_NS, now_ns;
    bool shows_progress = !capture->quiet && isatty(STDERR_FILENO);
    struct calibration *calibration =
        capture->calibrates ? calibration_start(capture->sampler) : NULL;

    while (!all_have_ended(capture) && (now_ns = clock_ns(CLOCK_MONOTONIC)) < stop_ns) {
        if (now_ns >= chores_ns) {
            if (!sampler_is_connected(capture->sampler))
                reconnect(capture);
            else if (shows_progress)
                show_progress(capture, now_ns);
            chores_ns = now_ns + CHORES_EVERY_NS;
        }
        uint64_t wait_ns = sampler_step(capture->sampler);
        calibration_tend(calibration);
        reap_orphans(capture);
        await_news(capture, wait_ns < stop_ns - now_ns ? wait_ns : stop_ns - now_ns);
        /* What a signal means to a command is for the command to decide. */
        if (!capture->is_child && (capture->stop_signal || capture->hung_up))
            break;
        if (capture->hung_up && now_ns + GRACE_NS < stop_ns)
            stop_ns = now_ns + GRACE_NS;
    }
    calibration_stop(calibration);
    cli_progress_end();
}

/* Tells the client inside the target that the recording is over. */
static void release_client(struct capture *capture)
{
    if (capture->client >= 0)
        wake_disconnect(capture->client);
    capture->client = -1;
}

static void tell_of_background(struct capture *capture)
{
    struct os_task_stat stat;

    sampler_flush(capture->sampler);
    /* A guest makes itself known only once it has run. */
    pid_t pid = sampler_survivor(capture->sampler) ?: orphans_find(capture->pid);
    if (pid && os_task_stat(pid, pid, &stat) == 0)
        capture_tell(capture,
                     "the command has ended, but left %s (%d) running in the background; keep "
                     "that in the foreground, or use `profd attach %d`",
                     stat.name, pid, pid);
}

static void note_jvm(void *jvms, pid_t pid)
{
    if (runtime_names_is_jvm(pid))
        tally_number(jvms, (uint64_t)pid);
}

/* A JVM writes its names only when it is asked, or as it exits. */
static void ask_jvms(struct capture *capture)
{
    struct tally jvms = {0};
    struct error error;

    sampler_each_process(capture->sampler, note_jvm, &jvms);
    vec_each (jvm, &jvms)
        if (runtime_names_ask(&capture->runtime_names, (pid_t)jvm->key, capture->sampler, &error) <
                0 &&
            runtime_names_is_jvm((pid_t)jvm->key))
            sampler_warn(capture->sampler, error.text);
    tally_free(&jvms);
    await_news(capture, 0);
}

int capture_follow(struct capture *capture, struct error *error)
{
    int code = 0;

    if (capture->is_child || terminal_is_shared_with(capture->pid))
        cli_progress_use_title();
    sample_until_stopped(capture);
    if (capture->options->runtime_names)
        ask_jvms(capture);
    capture->end_ns = clock_ns(CLOCK_MONOTONIC);
    if (capture->is_child && capture->has_ended && !capture->stop_signal)
        tell_of_background(capture);
    if (capture->engine == WIRE_ENGINE_NONE)
        release_client(capture);
    if (!sampler_is_connected(capture->sampler))
        sampler_reconnect(capture->sampler);
    bool connected = sampler_is_connected(capture->sampler);
    enum wire_ending ending = learn_ending(capture, &code);
    sampler_finish(capture->sampler, ending, code, DAEMON_PATIENCE_NS);
    sampler_free(capture->sampler);
    capture->sampler = NULL;
    release_client(capture);
    if (!connected)
        return error_set(error, -ENOTCONN,
                         "the daemon went away during recording %s; what it had stored is kept: "
                         "start `profd` again, or use `profd export`",
                         capture->settings.recording);
    return daemon_wait(capture->daemon, capture->settings.recording, CHILDREN_PATIENCE_MS,
                       &capture->figures, error);
}

int capture_await(struct capture *capture)
{
    int code;

    if (!capture->is_child || capture->has_ended)
        return capture->exit_status;
    await_news(capture, 0);
    if (!capture->has_ended)
        cli_say("the recording is over, and process %d still runs; waiting for it", capture->pid);
    while (!capture->has_ended) {
        await_news(capture, capture->adopts_orphans ? CHORES_EVERY_NS : 3600 * CLOCK_SECOND);
        reap_orphans(capture);
    }
    learn_ending(capture, &code);
    return capture->exit_status;
}

void capture_close(struct capture *capture)
{
    int earlier_signal = capture->stop_signal;

    sampler_free(capture->sampler);
    runtime_names_clear_up(&capture->runtime_names);
    release_client(capture);
    vec_each (variable, &capture->variables)
        free(*variable);
    vec_free(&capture->variables);
    if (capture->pidfd >= 0)
        close(capture->pidfd);
    if (!capture->daemon)
        return;
    if (capture->is_child && capture->has_ended)
        waitpid(capture->pid, NULL, 0);
    orphans_stop_adopting();
    /* A Ctrl-C since the command ended had nobody else to act on it. */
    take_signals(capture);
    capture->interrupted |=
        capture->is_child && capture->stop_signal == SIGINT && earlier_signal != SIGINT;
    relay_stop(&capture->relay);
    close(capture->signals);
    setrlimit(RLIMIT_NOFILE, &capture->heritage.files);
    setrlimit(RLIMIT_MEMLOCK, &capture->heritage.locked_memory);
    sigaction(SIGCHLD, &capture->heritage.on_child, NULL);
    pthread_sigmask(SIG_SETMASK, &capture->heritage.mask, NULL);
}
