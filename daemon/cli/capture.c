/* Drives the sampler for one recording, until something ends it. */
#include "daemon/cli/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/api/door.h"
#include "daemon/base/clock.h"
#include "daemon/cli/message.h"

/* A command that is interrupted gets this long to end on record. */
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

void capture_begin(struct capture *capture, struct link *link, const char *default_name)
{
    struct sampler_settings *settings = &capture->settings;
    struct child_heritage *heritage = &capture->heritage;
    struct sigaction on_hangup;
    sigset_t stops;

    capture->link = link;
    snprintf(settings->socket_path, sizeof settings->socket_path, "%s", link_socket_path(link));
    snprintf(settings->name, sizeof settings->name, "%s",
             capture->options->name ? capture->options->name : default_name);
    raise_limit(RLIMIT_NOFILE, &heritage->files);
    raise_limit(RLIMIT_MEMLOCK, &heritage->locked_memory);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &heritage->on_child);

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGQUIT);
    /* Under nohup it must stay ignored. */
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&stops, SIGHUP);
    capture->signals = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&stops, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &stops, &heritage->mask);
}

int capture_open_sampler(struct capture *capture, enum wire_engine engine, bool before_exec,
                         struct error *error)
{
    struct sampler_target target = {
        .pid = capture->pid, .engine = engine, .before_exec = before_exec};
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

/* Waits for the target's end or a signal. True if a signal came. */
static bool await_news(struct capture *capture, uint64_t timeout_ns)
{
    struct pollfd news[] = {{capture->pidfd, POLLIN, 0}, {capture->signals, POLLIN, 0}};
    struct timespec timeout = {(time_t)(timeout_ns / CLOCK_SECOND),
                               (long)(timeout_ns % CLOCK_SECOND)};
    struct signalfd_siginfo caught;

    ppoll(news, COUNT_OF(news), &timeout, NULL);
    capture->has_ended = news[0].revents;
    if (!news[1].revents || read(capture->signals, &caught, sizeof caught) != sizeof caught)
        return false;
    /* What the terminal sends has reached the command by itself. */
    if (capture->is_child && caught.ssi_code != SI_KERNEL)
        kill(capture->pid, (int)caught.ssi_signo);
    capture->exit_status = 128 + (int)caught.ssi_signo;
    return true;
}

static enum wire_ending reap(struct capture *capture, int *code)
{
    int status = 0;

    if (!capture->has_ended)
        return WIRE_ENDING_NONE;
    if (!capture->is_child)
        return WIRE_ENDING_UNKNOWN;
    waitpid(capture->pid, &status, 0);
    *code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    capture->exit_status = WIFSIGNALED(status) ? 128 + *code : *code;
    return WIFSIGNALED(status) ? WIRE_ENDING_SIGNALED : WIRE_ENDING_EXITED;
}

static void show_progress(struct capture *capture, uint64_t now_ns)
{
    struct wire_quality own = sampler_quality(capture->sampler);
    struct link_figures stored = {
        .figures = {own.samples_taken - own.samples_lost, own.samples_lost}};
    struct error ignored;

    /* A sampler of our own must never wait for the daemon's answer. */
    if (capture->engine == WIRE_ENGINE_NONE)
        link_figures(capture->link, capture->settings.recording, &stored, &ignored);
    cli_progress("recording: %.0f s, %" PRIu64 " samples, %" PRIu64 " lost; Ctrl-C stops and saves",
                 (double)(now_ns - capture->start_ns) / 1e9, stored.figures[STORE_QUALITY_SAMPLES],
                 stored.figures[STORE_QUALITY_SAMPLES_LOST]);
}

/* A new daemon has none of the target's zone rings. */
static void reconnect(struct capture *capture)
{
    if (sampler_reconnect(capture->sampler) == 0 && capture->engine != WIRE_ENGINE_NONE)
        capture_invite(capture);
}

static void sample_until_stopped(struct capture *capture)
{
    uint64_t duration_ns = capture->options->duration_ns;
    uint64_t stop_ns = duration_ns ? capture->start_ns + duration_ns : UINT64_MAX;
    uint64_t chores_ns = capture->start_ns + CHORES_EVERY_NS, now_ns;
    bool shows_progress = !capture->quiet && isatty(STDERR_FILENO);

    while (!capture->has_ended && (now_ns = clock_ns(CLOCK_MONOTONIC)) < stop_ns) {
        if (now_ns >= chores_ns) {
            if (!sampler_is_connected(capture->sampler))
                reconnect(capture);
            else if (shows_progress)
                show_progress(capture, now_ns);
            chores_ns = now_ns + CHORES_EVERY_NS;
        }
        uint64_t wait_ns = sampler_step(capture->sampler);
        if (await_news(capture, wait_ns < stop_ns - now_ns ? wait_ns : stop_ns - now_ns)) {
            bool has_grace =
                capture->is_child && !capture->interrupted && now_ns + GRACE_NS < stop_ns;
            stop_ns = has_grace ? now_ns + GRACE_NS : now_ns;
            capture->interrupted = true;
        }
    }
    cli_progress_end();
}

/* Tells the clients inside the target that the recording is over. */
static void release_clients(struct capture *capture)
{
    if (capture->lease_path)
        unlink(capture->lease_path);
    free(capture->lease_path);
    capture->lease_path = NULL;
    if (capture->door >= 0)
        door_leave(capture->door);
    capture->door = -1;
}

int capture_follow(struct capture *capture, struct error *error)
{
    int code = 0;

    sample_until_stopped(capture);
    capture->end_ns = clock_ns(CLOCK_MONOTONIC);
    if (capture->engine == WIRE_ENGINE_NONE)
        release_clients(capture);
    if (!sampler_is_connected(capture->sampler))
        sampler_reconnect(capture->sampler);
    bool connected = sampler_is_connected(capture->sampler);
    enum wire_ending ending = reap(capture, &code);
    sampler_finish(capture->sampler, ending, code, DAEMON_PATIENCE_NS);
    sampler_free(capture->sampler);
    capture->sampler = NULL;
    release_clients(capture);
    if (!connected)
        return error_set(error, -ENOTCONN,
                         "the daemon went away during recording %s; what it had stored is kept: "
                         "start `profd` again, or use `profd export`",
                         capture->settings.recording);
    return link_wait(capture->link, capture->settings.recording, CHILDREN_PATIENCE_MS,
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
    /* The first signal is the command's to act on. A second leaves it behind. */
    while (!capture->has_ended) {
        bool signaled = await_news(capture, 3600 * CLOCK_SECOND);
        if (signaled && capture->interrupted)
            return capture->exit_status;
        capture->interrupted |= signaled;
    }
    reap(capture, &code);
    return capture->exit_status;
}

void capture_close(struct capture *capture)
{
    struct signalfd_siginfo caught;

    sampler_free(capture->sampler);
    release_clients(capture);
    vec_each (variable, &capture->variables)
        free(*variable);
    vec_free(&capture->variables);
    if (capture->pidfd >= 0)
        close(capture->pidfd);
    if (!capture->link)
        return;
    /* A Ctrl-C that came as the command ended has done its work. */
    while (read(capture->signals, &caught, sizeof caught) > 0)
        capture->interrupted = true;
    close(capture->signals);
    setrlimit(RLIMIT_NOFILE, &capture->heritage.files);
    setrlimit(RLIMIT_MEMLOCK, &capture->heritage.locked_memory);
    sigaction(SIGCHLD, &capture->heritage.on_child, NULL);
    pthread_sigmask(SIG_SETMASK, &capture->heritage.mask, NULL);
}
