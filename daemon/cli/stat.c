/* profd stat: runs a command several times, and gives the spread of its figures. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/reading.h"
#include "daemon/cli/terminal.h"
#include "daemon/report/stat_report.h"
#include "daemon/store/catalog.h"
#include "daemon/store/update.h"

enum {
    FUNCTIONS_READ = 200 /* of each run, among which the greatest of all runs will be */
};

struct settings {
    uint64_t runs;
    bool json, all_counters, itt;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"runs", 'n', CLI_COUNT, FIELD(runs), "RUNS",
     .help = "Runs with counters, and as many without (default 5)", .least = 1, .most = 10000},
    {"all-counters", 0, CLI_FLAG, FIELD(all_counters),
     .help = "Read every counter in every zone, and not only those that the program asks for"},
    {"itt", 0, CLI_FLAG, FIELD(itt), .help = "Take the program's ITT tasks as zones"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "Print JSON"},
    {0},
};

/* What a child holds between fork and exec, beside our own anonymous memory. */
#define FORK_BYTES (2 << 20)

/*
 * The kernel's figures for the command, which has ended and is not yet reaped. Its peak counts the
 * copy of this process that it began as, so a lower one is left to what the recording saw.
 */
static void take_usage(const struct capture *capture, struct stat_run *run)
{
    uint64_t inherited =
        ((uint64_t)os_task_status(getpid(), getpid(), "\nRssAnon:", 10) << 10) + FORK_BYTES;
    struct rusage usage = {0};
    siginfo_t news;

    syscall(SYS_waitid, P_PID, capture->pid, &news, WEXITED | WNOWAIT, &usage);
    run->cpu_ns = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
                  (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    if ((uint64_t)usage.ru_maxrss << 10 > inherited)
        run->peak_bytes = (uint64_t)usage.ru_maxrss << 10;
}

struct series {
    struct stat_runs stat;
    struct intern sampled; /* IDs: naming them waits, as it would swell each later fork */
    int stop_signal;
};

/* Adds the recording's sums to the runs if the command succeeded. Only a sampled one stays. */
static int take_recording(const struct settings *settings, const char *data,
                          const struct capture *capture, enum stat_mode mode, struct series *series)
{
    struct stat_runs *stat = &series->stat;
    size_t earlier = stat->runs.count;
    const char *id = capture->settings.recording;
    char *folder = store_recording_folder_new(data, id), deleted[WIRE_ID_SIZE];
    struct error error;
    int status = CLI_OK;

    if (capture->stop_signal)
        cli_say("interrupted; the figures are of the %zu runs that had ended", stat->runs.count);
    else if (capture->exit_status)
        status = cli_fail("run %zu of %" PRIu64 " ended with status %d; stat needs a command that "
                          "succeeds each time",
                          stat->runs.count + 1, 2 * settings->runs, capture->exit_status);
    else if (*capture->figures.trouble)
        status = cli_fail("a run could not be stored: %s", capture->figures.trouble);
    else if (stat_add_run(stat, folder, mode, &error) < 0)
        status = cli_fail_with(&error);
    if (stat->runs.count > earlier)
        take_usage(capture, vec_last(&stat->runs));
    if (stat->runs.count > earlier && mode == STAT_SAMPLED)
        intern_add(&series->sampled, id);
    else if (store_delete(data, id, deleted, &error) < 0)
        cli_say("%s", error.text);
    free(folder);
    return status;
}

/* Other runs have as few samples as will still tell of threads and processes. */
static int run_once(const struct settings *settings, struct daemon_handle *daemon, char **command,
                    struct series *series)
{
    enum stat_mode second = series->stat.names.texts.count ? STAT_COUNTED : STAT_SAMPLED;
    enum stat_mode mode = series->stat.runs.count % 2 ? second : STAT_PLAIN;
    const struct capture_options how = {.rate = mode == STAT_SAMPLED ? NULL : "10",
                                        .no_switches = mode != STAT_SAMPLED,
                                        .itt = settings->itt};
    const char *counting = settings->all_counters ? "all" : "asked";
    struct capture capture;
    struct error error;
    int status = capture_prepare(&capture, &how);

    capture.quiet = true;
    vec_push(&capture.variables,
             memory_printf("PROFD_COUNTERS=%s", mode == STAT_PLAIN ? "off" : counting));
    if (status == CLI_OK && (capture_command(&capture, daemon, command, &error) < 0 ||
                             capture_follow(&capture, &error) < 0))
        status = cli_fail_with(&error);
    if (status == CLI_OK) {
        capture_await(&capture);
        status = take_recording(settings, daemon_data_folder(daemon), &capture, mode, series);
    }
    capture_close(&capture);
    series->stop_signal = capture.stop_signal;
    return status;
}

/* Deletes their recordings. */
static json_t *reports_new(const char *data, const struct intern *sampled)
{
    struct cli_window whole = {0};
    struct cli_reading reading = {.window = &whole};
    json_t *reports = json_array();
    char deleted[WIRE_ID_SIZE];
    struct error error;

    cli_reading_open(&reading, data, &(struct symbolize_options){0});
    vec_each (id, &sampled->texts) {
        json_t *report;
        if (cli_reading_report(&reading, *id, FUNCTIONS_READ, &report) == CLI_OK)
            json_array_append_new(reports, report);
        if (store_delete(data, *id, deleted, &error) < 0)
            cli_say("%s", error.text);
    }
    cli_reading_end(&reading);
    return reports;
}

static void print_report(const struct settings *settings, const struct stat_runs *stat,
                         json_t *reports)
{
    json_t *report = stat_report_new(stat, reports),
           *warnings = json_object_get(report, "warnings");

    if (settings->json)
        cli_print_json(report);
    else
        stat_report_print(report, stdout);
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        cli_say("warning: %s", json_string_value(json_array_get(warnings, i)));
    if (!stat->names.texts.count)
        cli_say("the command made no zones; to time its parts, add PROFD_ZONE from profd.h, or try "
                "--itt");
    json_decref(report);
}

static int run(const void *given, char **command)
{
    const struct settings *settings = given;
    struct series series = {0};
    struct daemon_handle *daemon;
    struct error error;
    int status = CLI_OK;

    if (daemon_open(DAEMON_STORING, &daemon, &error) < 0)
        return cli_fail_with(&error);
    /* The command's own output goes to stderr, and leaves stdout to the figures. */
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    cli_progress_use_title();
    while (status == CLI_OK && !series.stop_signal && series.stat.runs.count < 2 * settings->runs) {
        cli_progress("run %zu of %" PRIu64, series.stat.runs.count + 1, 2 * settings->runs);
        status = run_once(settings, daemon, command, &series);
    }
    cli_progress_end();
    dup2(out, STDOUT_FILENO);
    close(out);
    json_t *reports = reports_new(daemon_data_folder(daemon), &series.sampled);
    daemon_close(daemon);
    if (status == CLI_OK && series.stat.runs.count)
        print_report(settings, &series.stat, reports);
    stat_free(&series.stat);
    intern_free(&series.sampled);
    json_decref(reports);
    if (series.stop_signal == SIGINT)
        terminal_die_of_interrupt();
    return series.stop_signal ? 128 + series.stop_signal : status;
}

const struct cli_command cli_stat_command = {
    .name = "stat",
    .summary = "Time, memory, and zones or functions, over several runs",
    .usage = "[OPTIONS] -- CMD [ARGS]",
    .description =
        "Runs the command twice RUNS times, by turns without and with counters. Counts and times "
        "come from the first kind alone, so reading counters never taints them. If the command has "
        "no zones, the second kind is sampled instead, and gives its states and top functions.\n"
        "It warns when CPU time, wall time and cycles disagree, or a begin has no end. The "
        "command's output goes to stderr, and no recording is kept.",
    .examples = "profd stat -n 9 -- ./server --once\n"
                "profd stat --itt --all-counters --json -- ./uses-tbb",
    .groups = {{"Options", options, 0}},
    .operands = CLI_COMMAND_LINE,
    .least_operands = 1,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.runs = 5},
    .run = run,
};
