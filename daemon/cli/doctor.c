/* profd doctor: what this machine allows, and the command that allows more. It changes nothing. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/engines/perf/access.h"
#include "client/engines/perf/events.h"
#include "client/guest/handover.h"
#include "client/os/proc.h"
#include "client/os/seccomp.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/daemon_handle.h"
#include "daemon/cli/libraries.h"
#include "daemon/cli/message.h"

enum {
    RING_KIB_AT_FULL_RATE = 2048,
    THREADS_WORTH_ALLOWING = 1000,
};

static void report(const char *topic, bool is_well, const char *finding, const char *remedy)
{
    cli_print("%-7s %-16s %s", is_well ? "ok" : "limited", topic, finding);
    if (!is_well && remedy)
        cli_print("%-24s %s", "", remedy);
}

/* Addresses read as zeros to those who may not know them. */
static bool kernel_has_names(void)
{
    char text[4096];

    os_read_file(text, sizeof text, "/proc/kallsyms");
    const char *function = strstr(text, " T ") ?: strstr(text, " t ");
    /* Where the file starts with offsets of data, the setting has to do. */
    if (!function || function - text < 16)
        return os_kernel_setting("kptr_restrict", 0) < (geteuid() ? 1 : 2);
    return strtoull(function - 16, NULL, 16);
}

static void check_kernel_stacks(void)
{
    if (perf_access_probe(0, true) < 0)
        report("kernel stacks", false,
               "callers are estimated, and the kernel's own functions are hidden",
               "for its stacks: sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0");
    else
        report("kernel stacks", kernel_has_names(),
               kernel_has_names() ? "sampled" : "sampled, but the kernel's functions have no names",
               "for their names: sudo sysctl kernel.kptr_restrict=0");
}

static void check_perf(void)
{
    char text[SAMPLER_MESSAGE_SIZE] = "";
    int status = perf_access_probe(0, false);

    if (status < 0)
        perf_access_explain(status, text);
    report("perf engine", status == 0,
           status == 0 ? "samples and switch records, with no signals"
                       : "`record` takes the timer engine, and `attach` only polls",
           text);
    if (status < 0)
        return;
    check_kernel_stacks();
    long rate = os_kernel_setting("perf_event_max_sample_rate", SAMPLER_RATE_MAX);
    snprintf(text, sizeof text, "up to %ld samples a second",
             rate < SAMPLER_RATE_MAX ? rate : SAMPLER_RATE_MAX);
    report("rate", rate >= SAMPLER_RATE_MAX, text,
           "for more: sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static void check_timer(void)
{
    char text[sizeof(struct error)];
    struct error error;
    char *library = libraries_find_new(LIBRARIES_PRELOAD, &error);

    snprintf(text, sizeof text, "up to %.0f samples a second, the kernel's tick",
             1e9 / (double)os_tick_ns());
    if (library && !guest_calls_are_safe())
        report("timer engine", false, "a seccomp filter would kill a program for it",
               "allow timer_create and memfd_create in the filter");
    else
        report("timer engine", library, library ? text : "it has no library to preload",
               error.text);
    free(library);
}

static void check_pause(void)
{
    long scope = geteuid() ? os_kernel_setting("yama/ptrace_scope", 0) : 0;

    if (!os_seccomp_spares((const long[]){SYS_ptrace}, 1))
        report("pause engine", false, "a seccomp filter forbids ptrace", "allow it in the filter");
    else
        report("pause engine", scope == 0,
               scope == 0   ? "stops a running thread for a moment, with --engine pause"
               : scope == 1 ? "works under `record`, but not for `attach`"
                            : "only root may stop a thread",
               "for both: sudo sysctl kernel.yama.ptrace_scope=0");
}

static void check_threads(void)
{
    char text[96], word;
    long scope = os_kernel_setting("yama/ptrace_scope", 0);
    bool readable = os_read_memory(getpid(), (uintptr_t)text, &word, 1) == 1;
    bool counted = os_has_schedstat();

    if (!readable)
        report("sleepers' stacks", false, "process_vm_readv is refused",
               "allow it in the seccomp filter (for Docker, --cap-add SYS_PTRACE)");
    else
        report("sleepers' stacks", !scope || (!geteuid() && scope < 3),
               !scope || (!geteuid() && scope < 3) ? "read without a signal or ptrace"
               : scope == 1 ? "read under `record` and by a linked client, but not by `attach`"
                            : "read only by a linked or preloaded client",
               "for all of them: sudo sysctl kernel.yama.ptrace_scope=0");
    report("scheduler clocks", counted,
           counted ? "CPU time and waits for a CPU are counted"
                   : "waits for a CPU after a sleep read as sleep",
           "use a kernel built with CONFIG_SCHED_INFO");
}

static void check_limits(void)
{
    uint16_t online[OS_CPUS_MAX];
    unsigned long cpus = os_online_cpus(online) ?: 1;
    struct rlimit locked, files;
    char finding[128], remedy[128];

    getrlimit(RLIMIT_MEMLOCK, &locked);
    unsigned long kib =
        locked.rlim_max / 1024 / cpus + (unsigned long)os_kernel_setting("perf_event_mlock_kb", 0);
    if (locked.rlim_max == RLIM_INFINITY || !geteuid())
        kib = RING_KIB_AT_FULL_RATE;
    snprintf(finding, sizeof finding, "%lu KiB for each CPU's ring%s", kib,
             kib < RING_KIB_AT_FULL_RATE ? ", so high rates may lose samples" : "");
    snprintf(remedy, sizeof remedy, "for full rings: sudo prlimit --pid $$ --memlock=%lu",
             cpus * RING_KIB_AT_FULL_RATE * 2048);
    report("locked memory", kib >= RING_KIB_AT_FULL_RATE, finding, remedy);

    getrlimit(RLIMIT_NOFILE, &files);
    size_t threads = perf_events_thread_limit(files.rlim_max, cpus);
    snprintf(finding, sizeof finding, "enough to attach to %zu threads", threads);
    snprintf(remedy, sizeof remedy, "for more: sudo prlimit --pid $$ --nofile=%lu",
             2 * cpus * THREADS_WORTH_ALLOWING);
    report("open files", threads >= THREADS_WORTH_ALLOWING, finding, remedy);
}

static void check_daemon(void)
{
    struct daemon_handle *daemon = NULL;
    struct error error;
    int status = daemon_open(DAEMON_EXISTING, &daemon, &error);

    if (status == 0)
        cli_print("%-7s %-16s running on %s", "ok", "daemon", daemon_socket_path(daemon));
    else
        report("daemon", status == -ENOENT,
               status == -ENOENT ? "none is running; `record` and `attach` bring their own"
                                 : "it cannot be reached",
               error.text);
    daemon_close(daemon);
}

static int run_doctor(const void *settings, char **operands)
{
    (void)settings;
    (void)operands;
    check_perf();
    check_timer();
    check_pause();
    check_threads();
    check_limits();
    check_daemon();
    return CLI_OK;
}

const struct cli_command cli_doctor_command = {
    .name = "doctor",
    .summary = "Say what this machine allows, and how to get the rest",
    .usage = "",
    .description =
        "Tries each thing that profd needs of the kernel, as the user who runs it. For "
        "each that is limited, it prints the command that allows more. It changes nothing.",
    .run = run_doctor,
};
