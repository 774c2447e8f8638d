/* Starts a command under the best engine that it and the machine allow. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/api/settings.h"
#include "client/trace/control.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/libraries.h"
#include "daemon/cli/message.h"
#include "daemon/cli/program.h"

#define SET(capture, ...) vec_push(&(capture)->variables, memory_printf(__VA_ARGS__))

static int set_preload(struct capture *capture, struct error *error)
{
    char *library = libraries_find_new(LIBRARIES_PRELOAD, error);
    const char *others = getenv("LD_PRELOAD"), *folders = getenv("LD_LIBRARY_PATH");
    int status = 0;

    if (!library)
        return -ENOENT;
    const char *name = library;
    /* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
    if (strchr(library, ' ')) {
        name = strrchr(library, '/') + 1;
        SET(capture, "LD_LIBRARY_PATH=%s%s%.*s", folders ? folders : "",
            folders && *folders ? ":" : "", (int)(name - library), library);
    }
    if (strchr(library, ':'))
        status = error_set(error, -EINVAL,
                           "%s cannot be preloaded from a path with a colon; move profd", library);
    /* Last, since a sanitizer's runtime insists on being first. */
    SET(capture, "LD_PRELOAD=%s%s%s", others ? others : "", others && *others ? ":" : "", name);
    free(library);
    return status;
}

static int set_itt(struct capture *capture, struct error *error)
{
    char *library = libraries_find_new(LIBRARIES_ITT, error);
    if (!library)
        return -ENOENT;
    SET(capture, "INTEL_LIBITTNOTIFY64=%s", library);
    SET(capture, "INTEL_JIT_PROFILER64=%s", library);
    SET(capture, "INTEL_JIT_BACKWARD_COMPATIBILITY=1");
    free(library);
    return 0;
}

/* The settings of the preloaded clients, which sample for as long as the lease is there. */
static int set_timer(struct capture *capture, struct error *error)
{
    const struct sampler_settings *settings = &capture->settings;

    capture->lease_path = memory_printf("%s.%s.lease", settings->socket_path, settings->recording);
    int fd = open(capture->lease_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(error, -errno,
                         "cannot create %s: %m; set PROFD_SOCKET to a folder of yours",
                         capture->lease_path);
    close(fd);
    SET(capture, SETTINGS_OUTSIDE_VARIABLE);
    SET(capture, SETTINGS_LEASE_VARIABLE "=%s", capture->lease_path);
    SET(capture, "PROFD_ENGINE=timer");
    SET(capture, "PROFD_RATE=%u", settings->rate_hz);
    SET(capture, "PROFD_STACK_SIZE=%u", settings->stack_bytes);
    SET(capture, "PROFD_CPU_TIME=%d", settings->cpu_time);
    SET(capture, "PROFD_SKIP_THREADS=%s", settings->skip_globs);
    return 0;
}

static int set_variables(struct capture *capture, const struct program *program,
                         enum wire_engine engine, struct error *error)
{
    const struct capture_options *options = capture->options;
    int status = 0;

    SET(capture, "PROFD_SOCKET=%s", capture->settings.socket_path);
    SET(capture, TRACE_RECORDING_VARIABLE "=%s", capture->settings.recording);
    if (options->locks)
        SET(capture, "PROFD_LOCKS=%s", trace_settings.every_acquire ? "all" : "1");
    if (engine == WIRE_ENGINE_TIMER)
        status = set_timer(capture, error);
    else
        SET(capture, SETTINGS_OUTSIDE_VARIABLE "=1");
    if (status == 0 && (engine == WIRE_ENGINE_TIMER || options->locks) && !program->no_preload)
        status = set_preload(capture, error);
    return status == 0 && options->itt ? set_itt(capture, error) : status;
}

/* Leaves the command held back, and the sampler open unless it has to poll. */
static int hold(struct capture *capture, const struct program *program, char *const *arguments,
                enum wire_engine engine, struct child *child, struct error *error)
{
    size_t callers = capture->variables.count;
    int status = set_variables(capture, program, engine, error);

    if (status == 0 && (status = child_hold(child, program->path, arguments, &capture->variables,
                                            &capture->heritage)) < 0)
        error_format(error, "cannot start a process: %s; check `ulimit -u` and `ulimit -n`",
                     strerror(-status));
    while (capture->variables.count > callers)
        free(capture->variables.items[--capture->variables.count]);
    if (status < 0)
        return status;
    capture->pid = child->pid;
    if (engine != WIRE_ENGINE_POLL)
        status = capture_open_sampler(
            capture, engine == WIRE_ENGINE_PERF ? engine : WIRE_ENGINE_NONE, true, error);
    if (status < 0)
        child_cancel(child);
    return status;
}

static int release(struct capture *capture, const struct program *program, struct child *child,
                   struct error *error)
{
    capture->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (capture->pidfd < 0) {
        int status =
            error_set(error, -errno, "pidfd_open is refused (%m); profd needs Linux 5.9 or later");
        child_cancel(child);
        return status;
    }
    int status = child_release(child);
    if (status < 0)
        return error_set(error, status,
                         "cannot run %s: %s; check that it is a program for this machine",
                         program->path, strerror(-status));
    capture->is_child = true;
    /* It may be over before there is anything to poll. */
    if (!capture->sampler && capture_open_sampler(capture, WIRE_ENGINE_POLL, false, error) < 0)
        return capture_open_sampler(capture, WIRE_ENGINE_NONE, false, error);
    return 0;
}

static int start(struct capture *capture, const struct program *program, char *const *arguments,
                 struct error *error)
{
    uint32_t asked = capture->settings.engine;
    struct error refusal = {"the perf engine samples it in full"};
    struct child child;
    int status = -EPERM;

    if (program->changes_user)
        error_format(&refusal, "to sample it in full, run profd as its user");
    else if (asked != PROFD_ENGINE_TIMER)
        status = hold(capture, program, arguments, WIRE_ENGINE_PERF, &child, &refusal);
    if (status < 0 &&
        (status == -ENOTCONN || (asked == PROFD_ENGINE_PERF && !program->changes_user))) {
        *error = refusal;
        return status;
    }
    bool polls = status < 0 && program->no_preload;
    if (status < 0) {
        status = hold(capture, program, arguments, polls ? WIRE_ENGINE_POLL : WIRE_ENGINE_TIMER,
                      &child, error);
        if (status == 0 && !polls && asked == PROFD_ENGINE_AUTO)
            capture_tell(capture, "using the timer engine: %s", refusal.text);
    }
    if (status == 0)
        status = release(capture, program, &child, error);
    if (status == 0 && polls)
        capture_tell(capture,
                     "%s %s, so nothing can be preloaded and its running time is [not sampled]; %s",
                     arguments[0], program->no_preload, refusal.text);
    else if (status == 0 && program->no_preload && capture->options->locks)
        capture_tell(
            capture,
            "--locks has no effect: %s %s, so nothing can be preloaded; use the hooks in profd.h",
            arguments[0], program->no_preload);
    return status;
}

int capture_command(struct capture *capture, struct link *link, char *const *arguments,
                    struct error *error)
{
    struct program program;
    int status = program_find(arguments[0], &program, error);

    if (status == 0) {
        capture_begin(capture, link, basename(arguments[0]));
        status = start(capture, &program, arguments, error);
    }
    free(program.path);
    return status;
}
