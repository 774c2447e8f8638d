/* profd stat: runs a command several times, and gives the spread of each zone's figures. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "daemon/cli/capture.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/reading.h"
#include "daemon/cli/terminal.h"
#include "daemon/report/stat_report.h"
#include "daemon/store/catalog.h"
#include "daemon/store/update.h"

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

/* Adds the recording's sums to the runs if the command succeeded, and deletes it. */
static int take_recording(const struct settings *settings, const char *data,
                          const struct capture *capture, enum stat_mode mode,
                          struct stat_runs *stat)
{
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
    if (store_delete(data, id, deleted, &error) < 0)
        cli_say("%s", error.text);
    free(folder);
    return status;
}

/* Samples are of no use here, so there are as few as will still tell of threads and processes. */
static int run_once(const struct settings *settings, struct daemon_handle *daemon, char **command,
                    struct stat_runs *stat, int *stop_signal)
{
    const struct capture_options how = {.rate = "10", .no_switches = true, .itt = settings->itt};
    enum stat_mode mode = stat->runs.count % 2 ? STAT_COUNTED : STAT_PLAIN;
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
        status = take_recording(settings, daemon_data_folder(daemon), &capture, mode, stat);
    }
    capture_close(&capture);
    *stop_signal = capture.stop_signal;
    return status;
}

static void print_report(const struct settings *settings, const struct stat_runs *stat)
{
    json_t *report = stat_report_new(stat), *warnings = json_object_get(report, "warnings");

    if (settings->json)
        cli_print_json(report);
    else
        stat_report_print(report, stdout);
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        cli_say("warning: %s", json_string_value(json_array_get(warnings, i)));
    if (!stat->names.texts.count)
        cli_say("the command made no zones; add PROFD_ZONE from profd.h, or try --itt");
    json_decref(report);
}

static int run(const void *given, char **command)
{
    const struct settings *settings = given;
    struct stat_runs stat = {0};
    struct daemon_handle *daemon;
    struct error error;
    int status = CLI_OK, stop_signal = 0;

    if (daemon_open(DAEMON_STORING, &daemon, &error) < 0)
        return cli_fail_with(&error);
    /* The command's own output goes to stderr, and leaves stdout to the figures. */
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    cli_progress_use_title();
    while (status == CLI_OK && !stop_signal && stat.runs.count < 2 * settings->runs) {
        cli_progress("run %zu of %" PRIu64, stat.runs.count + 1, 2 * settings->runs);
        status = run_once(settings, daemon, command, &stat, &stop_signal);
    }
    cli_progress_end();
    dup2(out, STDOUT_FILENO);
    close(out);
    daemon_close(daemon);
    if (status == CLI_OK && stat.runs.count)
        print_report(settings, &stat);
    stat_free(&stat);
    if (stop_signal == SIGINT)
        terminal_die_of_interrupt();
    return stop_signal ? 128 + stop_signal : status;
}

const struct cli_command cli_stat_command = {
    .name = "stat",
    .summary = "Minimum, median and maximum of each zone over several runs",
    .usage = "[OPTIONS] -- CMD [ARGS]",
    .description =
        "Runs the command twice RUNS times, by turns without and with counters. Counts and times "
        "come from the first kind alone, so reading counters never taints them.\n"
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
