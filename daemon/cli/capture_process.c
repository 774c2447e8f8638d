/* Attaches to a running process, in the best way that it and the machine allow. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/api/settings.h"
#include "client/api/wake.h"
#include "client/engines/perf/access.h"
#include "client/os/machine.h"
#include "client/os/proc.h"
#include "client/tasks/sleepers.h"
#include "client/trace/trace.h"
#include "daemon/cli/capture.h"

int capture_check_pid(pid_t pid, struct error *error)
{
    struct os_task_stat stat;
    pid_t owner = (pid_t)os_task_status(pid, pid, "\nTgid:", 10);

    if (kill(pid, 0) < 0 && errno == EPERM)
        return error_set(error, -EPERM,
                         "process %d belongs to another user; run profd as that user", pid);
    if (os_task_stat(pid, pid, &stat) < 0 || (stat.state == 'Z' && stat.threads < 2) ||
        pid == getpid())
        return error_set(error, -ESRCH,
                         "there is no running process %d; look its pid up with `pgrep NAME`", pid);
    if (owner != pid)
        return error_set(error, -EINVAL, "%d is a thread; attach to its process, %d", pid, owner);
    return 0;
}

static void tell_of_no_heap(struct capture *capture, const char *cause)
{
    capture_tell(capture,
                 "--heap has no effect, as %s; the report still shows its resident memory and the "
                 "stacks that grew it. For more, start it under `profd record --heap`",
                 cause);
}

/* Asks the client in the process for its zones and, if `sample`, to do the sampling too. */
static int wake(struct capture *capture, bool sample, struct wake_reply *reply, struct error *error)
{
    const struct sampler_settings *settings = &capture->settings;
    struct wake_request request = {
        .flags = (sample ? WAKE_SAMPLE : 0) | (settings->cpu_time ? WAKE_CPU_TIME : 0) |
                 (settings->no_switches ? WAKE_NO_SWITCHES : 0) |
                 (settings->keeps_switches ? WAKE_SWITCHES : 0) |
                 (settings->no_waits ? WAKE_NO_WAITS : 0) |
                 (settings->no_scripts ? WAKE_NO_SCRIPTS : 0) |
                 (capture->options->locks ? WAKE_LOCKS : 0) |
                 (settings->rate_is_default ? WAKE_DEFAULT_RATE : 0),
        .rate_hz = settings->rate_hz,
        .stack_bytes = settings->stack_bytes,
        .engine = settings->engine,
        .heap_bytes = settings->heap_bytes,
    };

    memcpy(request.recording, settings->recording, sizeof settings->recording);
    memcpy(request.socket_path, settings->socket_path, sizeof settings->socket_path);
    memcpy(request.skip_globs, settings->skip_globs, sizeof settings->skip_globs);
    int status = wake_ask(capture->client, &request, reply);
    if (status == 0 && reply->status == 0 && reply->heap_bytes != request.heap_bytes)
        tell_of_no_heap(capture, "its profd library is an older one, or under a seccomp filter");
    if (status == 0 && reply->status == 0)
        return 0;
    os_close(&capture->client);
    return error_set(error, status < 0 ? status : reply->status, "the client in process %d %s%s",
                     capture->pid,
                     status == -EBUSY ? "is serving another `profd attach`; end that one first"
                     : status < 0     ? "does not answer; if it is stopped, continue it"
                                      : "cannot sample: ",
                     status < 0 ? "" : reply->message);
}

static int sample_from_inside(struct capture *capture, struct error *error)
{
    char refusal[SAMPLER_MESSAGE_SIZE];
    struct wake_reply reply = {0};
    int status = capture_open_sampler(capture, WIRE_ENGINE_NONE, false, error);

    if (status == 0)
        status = wake(capture, true, &reply, error);
    if (status < 0 || reply.engine != WIRE_ENGINE_TIMER ||
        capture->settings.engine != PROFD_ENGINE_AUTO)
        return status;
    /* If we may have them, it is the process that may not. */
    int probed = perf_access_probe(0, false);
    if (probed < 0)
        perf_access_explain(probed, refusal);
    capture_tell(capture, "using the timer engine: %s",
                 probed < 0 ? refusal : "perf events are refused to the process itself");
    return 0;
}

int capture_invite(const struct capture *capture)
{
    struct trace_target target = {.flags = capture->options->locks ? TRACE_TARGET_LOCKS : 0};

    memcpy(target.socket_path, capture->settings.socket_path, sizeof target.socket_path);
    memcpy(target.recording, capture->settings.recording, sizeof target.recording);
    for (const pid_t *other = capture->others; other && *other; other++)
        trace_invite(*other, &target);
    return trace_invite(capture->pid, &target);
}

static void call_for_zones(struct capture *capture)
{
    struct wake_reply reply;
    struct error error;

    if (capture->client < 0 && capture->settings.heap_bytes)
        tell_of_no_heap(capture, capture->others ? "it works with one process at a time"
                                                 : "no profd client runs in the process");
    if (capture->client >= 0) {
        if (wake(capture, false, &reply, &error) < 0)
            capture_tell(capture, "zones are left out: %s", error.text);
    } else if (capture_invite(capture) < 0 && capture->options->locks) {
        capture_tell(capture, "--locks has no effect, as the process has no profd library in it; "
                              "start it under `profd record --locks`");
    }
}

static int try_perf(struct capture *capture, struct error *refusal)
{
    int status =
        perf_access_probe(0, false) == 0 && perf_access_probe(capture->pid, false) == -EACCES
            ? error_set(refusal, -EACCES,
                        "perf events are refused on process %d, which is not dumpable or has "
                        "changed its user; attach as root",
                        capture->pid)
            : 0;
    return status < 0 ? status : capture_open_sampler(capture, WIRE_ENGINE_PERF, false, refusal);
}

static const char *why_unreadable(void)
{
    return os_kernel_setting("yama/ptrace_scope", 0) > 0 ? "Yama protects it"
                                                         : "it is not dumpable";
}

static int sample_from_outside(struct capture *capture, bool is_readable, struct error *error)
{
    uint32_t asked = capture->settings.engine;
    struct error refusal = {"the timer engine works only inside a process"};

    if (asked == SETTINGS_ENGINE_PAUSE && !is_readable)
        return error_set(error, -EPERM,
                         "process %d cannot be paused, as %s; attach with sudo, or start it under "
                         "`profd record`",
                         capture->pid, why_unreadable());
    if (asked == SETTINGS_ENGINE_PAUSE)
        return capture_open_sampler(capture, WIRE_ENGINE_PAUSE, false, error);
    int status = asked == PROFD_ENGINE_TIMER ? -EPERM : try_perf(capture, &refusal);
    if (status == 0 || status == -ENOTCONN || asked == PROFD_ENGINE_PERF || capture->client >= 0) {
        *error = refusal;
        return status;
    }
    status = capture_open_sampler(capture, WIRE_ENGINE_POLL, false, error);
    if (status == 0)
        capture_tell(capture, "polling, so running time is [not sampled]: %s; or %s", refusal.text,
                     is_readable ? "use --engine pause, or start the program under `profd record`"
                                 : "start the program under `profd record`");
    return status;
}

int capture_process(struct capture *capture, struct daemon_handle *daemon, pid_t pid,
                    struct error *error)
{
    struct os_task_stat stat;

    capture->pid = pid;
    capture->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (capture->pidfd < 0 || os_task_stat(pid, pid, &stat) < 0)
        return error_set(error, -ESRCH, "process %d has ended; look its pid up with `pgrep NAME`",
                         pid);
    capture_begin(capture, daemon, stat.name);
    /* A client samples only its own process. */
    capture->client = capture->others ? -1 : wake_connect(pid);
    /* It is asked again at the end if it still runs, and a failure is told then. */
    bool is_jvm = capture->options->runtime_names && runtime_names_is_jvm(pid);
    if (is_jvm)
        runtime_names_ask(&capture->runtime_names, pid, NULL, error);

    /* From outside, nothing is lost in a crash and children are followed. So that comes first. */
    bool is_readable = sleepers_probe(pid) == 0;
    bool has_client = capture->client >= 0 && capture->settings.engine != SETTINGS_ENGINE_PAUSE;
    int status =
        has_client && !is_readable ? -EPERM : sample_from_outside(capture, is_readable, error);
    if (status < 0)
        return has_client && status != -ENOTCONN ? sample_from_inside(capture, error) : status;
    call_for_zones(capture);
    if (capture->options->runtime_names && !is_jvm)
        capture_tell(capture, "of running programs, only a JVM can be asked for its names; start "
                              "others under `profd record --runtime-names`");
    return 0;
}
