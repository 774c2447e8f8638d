/* Starts a command under the best engine that it and the machine allow. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/api/settings.h"
#include "client/engines/timer/timer.h"
#include "client/heap/heap.h"
#include "client/os/seccomp.h"
#include "client/trace/control.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/libraries.h"
#include "daemon/cli/message.h"
#include "daemon/cli/orphans.h"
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
    /* The library asks for this too, which a program's own default options would undo. */
    SET(capture, "ASAN_OPTIONS=verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ?: "");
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

static int invite_guests(struct capture *capture, struct error *error)
{
    char message[SAMPLER_MESSAGE_SIZE], text[GUEST_INVITATION_SIZE];
    struct guest_invitation invitation;
    int status = timer_invite(&capture->settings, &invitation, message);

    if (status < 0)
        return error_set(error, status, "%s", message);
    guest_invitation_write(&invitation, text);
    SET(capture, GUEST_VARIABLE "=%s", text);
    return 0;
}

/* A static program ignores it, and its children need not. */
static bool passes_preload_on(const struct program *program)
{
    return !program->no_preload || program->is_static;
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
    if (options->heap)
        SET(capture, HEAP_VARIABLE "=%u", capture->settings.heap_bytes);
    /* A number that no process has keeps it out of all of them. */
    if (capture->settings.heap_bytes)
        SET(capture, HEAP_FILTERS_VARIABLE "=%d",
            heap_calls_are_safe() ? os_seccomp_filters(0) : INT_MAX);
    SET(capture, SETTINGS_OUTSIDE_VARIABLE "=1");
    capture->settings.removes_perf_maps = options->runtime_names;
    if (options->runtime_names)
        status = runtime_names_set(&capture->runtime_names, &capture->variables, error);
    if (status == 0 && engine == WIRE_ENGINE_TIMER)
        status = invite_guests(capture, error);
    if (status == 0 &&
        (engine == WIRE_ENGINE_TIMER || options->locks || capture->settings.heap_bytes) &&
        passes_preload_on(program))
        status = set_preload(capture, error);
    return status == 0 && options->itt ? set_itt(capture, error) : status;
}

/* Leaves the command held back, and the sampler open. */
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
    relay_start(&capture->relay, child->pid);
    status = capture_open_sampler(capture, engine, true, error);
    if (status < 0) {
        relay_stop(&capture->relay);
        child_cancel(child);
    }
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
    return 0;
}

static void tell_of_no_preload(struct capture *capture, const struct program *program,
                               const char *name, const struct error *refusal)
{
    if (capture->engine == WIRE_ENGINE_TIMER || capture->engine == WIRE_ENGINE_POLL)
        capture_tell(
            capture,
            "%s %s, so nothing can be preloaded and its running time is [not sampled]; %s%s", name,
            program->no_preload, program->changes_user ? "" : "use --engine pause; ",
            refusal->text);
    else if (capture->options->locks)
        capture_tell(
            capture,
            "--locks has no effect: %s %s, so nothing can be preloaded; use the hooks in profd.h",
            name, program->no_preload);
}

static void tell_of_no_heap(struct capture *capture, const struct program *program,
                            const char *name)
{
    if (program->no_preload)
        capture_tell(
            capture,
            "--heap cannot watch its malloc: %s %s, so nothing can be preloaded; the report "
            "still shows its resident memory, and the stacks that grew it",
            name, program->no_preload);
    else if (!heap_calls_are_safe())
        capture_tell(capture, "--heap has no effect: a seccomp filter forbids its system calls; "
                              "allow memfd_create and process_vm_readv");
}

static int start(struct capture *capture, const struct program *program, char *const *arguments,
                 struct error *error)
{
    uint32_t asked = capture->settings.engine;
    struct error refusal = {"the perf engine samples it in full too"};
    bool wants_guest = program->runs_scripts && !program->no_preload &&
                       !capture->settings.no_scripts && asked == PROFD_ENGINE_AUTO &&
                       guest_calls_are_safe();
    struct child child;
    int status = -EPERM;

    if (program->changes_user)
        error_format(&refusal, "to sample it in full, run profd as its user");
    else if (asked != PROFD_ENGINE_TIMER && !wants_guest)
        status = hold(capture, program, arguments,
                      asked == SETTINGS_ENGINE_PAUSE ? WIRE_ENGINE_PAUSE : WIRE_ENGINE_PERF, &child,
                      &refusal);
    bool may_fall_back =
        program->changes_user || asked == PROFD_ENGINE_AUTO || asked == PROFD_ENGINE_TIMER;
    if (status == -ENOTCONN || (status < 0 && !may_fall_back)) {
        *error = refusal;
        return status;
    }
    if (status < 0) {
        status =
            hold(capture, program, arguments,
                 passes_preload_on(program) ? WIRE_ENGINE_TIMER : WIRE_ENGINE_POLL, &child, error);
        if (status == 0 && !program->no_preload && asked == PROFD_ENGINE_AUTO && !wants_guest)
            capture_tell(capture, "using the timer engine: %s", refusal.text);
    }
    if (status == 0)
        status = release(capture, program, &child, error);
    if (status == 0 && program->no_preload)
        tell_of_no_preload(capture, program, arguments[0], &refusal);
    if (status == 0 && capture->settings.heap_bytes)
        tell_of_no_heap(capture, program, arguments[0]);
    return status;
}

int capture_command(struct capture *capture, struct daemon_handle *daemon, char *const *arguments,
                    struct error *error)
{
    struct program program;
    int status = program_find(arguments[0], &program, error);

    if (status == 0) {
        capture_begin(capture, daemon, basename(arguments[0]));
        capture->adopts_orphans = orphans_adopt();
        status = start(capture, &program, arguments, error);
    }
    free(program.path);
    return status;
}
