/* profd doctor: what this machine allows, and the command that allows more. It changes nothing. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "client/sampler/sampler.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/libraries.h"
#include "daemon/cli/link.h"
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

/* otherwise is for a kernel that has no such setting. */
static long setting(const char *name, long otherwise)
{
    char text[32];
    return os_read_file(text, sizeof text, "/proc/sys/kernel/%s", name) > 0 ? strtol(text, NULL, 10)
                                                                            : otherwise;
}

static void check_perf(void)
{
    char text[SAMPLER_MESSAGE_SIZE] = "";
    int status = sampler_probe_perf(0, false);

    if (status < 0)
        sampler_explain_perf(status, text);
    report("perf engine", status == 0,
           status == 0 ? "samples and switch records, with no signals"
                       : "`record` takes the timer engine, and `attach` only polls",
           text);
    if (status < 0)
        return;
    bool kernel = sampler_probe_perf(0, true) == 0;
    report("kernel stacks", kernel,
           kernel ? "sampled" : "time in the kernel is a lone [kernel] frame",
           "for its stacks: sudo sysctl kernel.perf_event_paranoid=1");
    long rate = setting("perf_event_max_sample_rate", SAMPLER_RATE_MAX);
    snprintf(text, sizeof text, "up to %ld samples a second",
             rate < SAMPLER_RATE_MAX ? rate : SAMPLER_RATE_MAX);
    report("rate", rate >= SAMPLER_RATE_MAX, text,
           "for more: sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static void check_timer(void)
{
    char text[sizeof(struct error)];
    struct error error;
    struct timespec tick;
    char *library = libraries_find_new(LIBRARIES_PRELOAD, &error);

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    snprintf(text, sizeof text, "up to %.0f samples a second, the kernel's tick",
             1e9 / (double)tick.tv_nsec);
    report("timer engine", library, library ? text : "it has no library to preload", error.text);
    free(library);
}

static void check_threads(void)
{
    char text[96], word;
    long scope = setting("yama/ptrace_scope", 0);
    bool readable = os_read_memory(getpid(), (uintptr_t)text, &word, 1) == 1;
    bool counted =
        os_read_file(text, sizeof text, "/proc/self/schedstat") > 0 && strcmp(text, "0 0 0\n") != 0;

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
    unsigned long cpus = (unsigned long)sysconf(_SC_NPROCESSORS_CONF);
    struct rlimit locked, files;
    char finding[128], remedy[128];

    getrlimit(RLIMIT_MEMLOCK, &locked);
    unsigned long kib =
        locked.rlim_max / 1024 / cpus + (unsigned long)setting("perf_event_mlock_kb", 0);
    if (locked.rlim_max == RLIM_INFINITY || !geteuid())
        kib = RING_KIB_AT_FULL_RATE;
    snprintf(finding, sizeof finding, "%lu KiB for each CPU's ring%s", kib,
             kib < RING_KIB_AT_FULL_RATE ? ", so high rates may lose samples" : "");
    snprintf(remedy, sizeof remedy, "for full rings: sudo prlimit --pid $$ --memlock=%lu",
             cpus * RING_KIB_AT_FULL_RATE * 2048);
    report("locked memory", kib >= RING_KIB_AT_FULL_RATE, finding, remedy);

    getrlimit(RLIMIT_NOFILE, &files);
    snprintf(finding, sizeof finding, "enough to attach to %lu threads", files.rlim_max / cpus);
    snprintf(remedy, sizeof remedy, "for more: sudo prlimit --pid $$ --nofile=%lu",
             2 * cpus * THREADS_WORTH_ALLOWING);
    report("open files", files.rlim_max / cpus >= THREADS_WORTH_ALLOWING, finding, remedy);
}

static void check_daemon(void)
{
    struct link *link = NULL;
    struct error error;
    int status = link_open(LINK_EXISTING, &link, &error);

    if (status == 0)
        cli_print("%-7s %-16s running on %s", "ok", "daemon", link_socket_path(link));
    else
        report("daemon", status == -ENOENT,
               status == -ENOENT ? "none is running; `record` and `attach` bring their own"
                                 : "it cannot be reached",
               error.text);
    link_close(link);
}

static int run_doctor(const void *settings, char **operands)
{
    (void)settings;
    (void)operands;
    check_perf();
    check_timer();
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
