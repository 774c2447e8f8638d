/* profd record and profd attach: make a recording, then save it or give its link. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/json.h"
#include "daemon/base/units.h"
#include "daemon/cli/browser.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/operand.h"
#include "daemon/cli/options.h"
#include "daemon/cli/output_file.h"
#include "daemon/cli/program.h"
#include "daemon/cli/reading.h"
#include "daemon/cli/terminal.h"
#include "daemon/export/export.h"
#include "daemon/store/update.h"

struct settings {
    struct capture_options capture;
    struct cli_symbols symbols;
    struct output_file output;
    struct cli_list pids;
    bool no_keep, no_open, no_serve, calibrate, no_calibrate;
};

static const struct cli_option options[] = {
    {"output", 'o', CLI_PATH, offsetof(struct settings, output.path), "FILE",
     .help = "Save it too, and exit. The ending chooses the format: .profd, .svg, .pb.gz, .folded, "
             ".json or .json.gz"},
    {"no-keep", 0, CLI_FLAG, offsetof(struct settings, no_keep),
     .help = "With -o: leave nothing in the data folder"},
    {"calibrate", 0, CLI_FLAG, offsetof(struct settings, calibrate),
     .help = "Measure the machine's speed, for diff. It preempts the program 50 times a second"},
    {"no-calibrate", 0, CLI_FLAG, offsetof(struct settings, no_calibrate),
     .help = "Do not, even for a command that is saved as a FILE.profd"},
    {"no-open", 0, CLI_FLAG, offsetof(struct settings, no_open),
     .help = "Print the link, and open no browser"},
    {"no-serve", 0, CLI_FLAG, offsetof(struct settings, no_serve),
     .help = "Exit when the recording ends, even with no daemon running and no -o"},
    {0},
};

static const struct cli_option pid_option[] = {
    {"pid", 'p', CLI_LIST, offsetof(struct settings, pids), "PID",
     .help = "Attach to this running process; may be repeated"},
    {0},
};

struct job {
    const struct settings *settings;
    struct capture capture;
    struct daemon_handle *daemon;
    struct symbolize_options symbols;
    struct export_options export;
    struct quality quality;
};

/* Everything that can be refused before the target is touched. */
static int prepare(struct job *job, const struct settings *settings, char *const *command)
{
    int status = capture_prepare(&job->capture, &settings->capture);

    job->settings = settings;
    if (status != CLI_OK ||
        (status = cli_symbols_check(&settings->symbols, &job->symbols)) != CLI_OK)
        return status;
    if (settings->no_keep && !settings->output.path)
        return cli_usage_error("with --no-keep nothing would be left; add -o FILE");
    if (settings->calibrate && settings->no_calibrate)
        return cli_usage_error("--calibrate and --no-calibrate are opposites; give one of them");
    status = output_file_check(&settings->output, command, &job->export);
    /* Such a file is what a gate compares. */
    job->capture.calibrates = settings->calibrate || (!settings->no_calibrate && command &&
                                                      job->export.format == EXPORT_ARCHIVE);
    return status;
}

static int save(struct job *job, struct error *error)
{
    const char *id = job->capture.settings.recording;
    struct cli_reading reading = {0};
    cli_reading_open(&reading, daemon_data_folder(job->daemon), &job->symbols);
    job->export.data = reading.data;
    job->export.symbolizer = reading.symbolizer;
    job->export.progress = reading.progress;
    struct export *export = NULL;
    int status = export_open(&job->export, &id, 1, &export, error);

    if (status == 0)
        status = export_save(export, job->settings->output.path, error);
    if (status == 0) {
        output_file_say_notes(export);
        job->quality = *export_quality(export);
    }
    export_close(export);
    cli_reading_end(&reading);
    return status;
}

enum {
    WAITS_SHOWN = 8
};

/* Whoever records a program that is stuck has come for this. */
static void show_deadlocks(const struct job *job)
{
    struct cli_reading reading = {0};
    struct model *model = NULL;
    struct error error;

    cli_reading_open(&reading, daemon_data_folder(job->daemon), &job->symbols);
    if (model_load(reading.data, job->capture.settings.recording, NULL, &model, &error) == 0) {
        json_t *report = report_json_new(model, reading.symbolizer, WAITS_SHOWN);
        report_deadlocks.print(report, WAITS_SHOWN, stderr);
        report_waits.print(report, WAITS_SHOWN, stderr);
        fputc('\n', stderr);
        json_decref(report);
    }
    model_free(model);
    cli_reading_end(&reading);
}

static void say_closing_line(const struct job *job, const char *place)
{
    const struct daemon_figures *stored = &job->capture.figures;
    json_t *warnings = quality_warnings_new(&job->quality);
    size_t index;
    json_t *warning;

    if (job->quality.deadlocked)
        show_deadlocks(job);
    if (*stored->trouble)
        json_array_append_new(warnings, json_text_new(stored->trouble));
    json_array_foreach (warnings, index, warning)
        cli_say("warning: %s", json_string_value(warning));
    size_t count = json_array_size(warnings);
    char *caution =
        count ? memory_printf(", %zu warning%s above", count, count > 1 ? "s" : "") : NULL;
    cli_say("%srecording %s, %.1f s, %.0f%% of CPU and %.0f%% of waiting explained, %" PRIu64
            " samples, %" PRIu64 " lost%s: %s",
            job->quality.deadlocked ? "a deadlock in " : "", job->capture.settings.recording,
            (double)(job->capture.end_ns - job->capture.start_ns) / 1e9,
            explained_percent(&job->quality.cpu), explained_percent(&job->quality.wait),
            job->quality.figures[STORE_QUALITY_SAMPLES],
            job->quality.figures[STORE_QUALITY_SAMPLES_LOST], caution ? caution : "", place);
    free(caution);
    json_decref(warnings);
}

static int present(struct job *job)
{
    const char *id = job->capture.settings.recording, *trouble = job->capture.figures.trouble;
    struct error error;

    int status = store_recording_sync(daemon_data_folder(job->daemon), id, &error);
    if (status == -ENOENT)
        return cli_fail("nothing of recording %s is stored: %s", id,
                        *trouble ? trouble : "its folder was deleted");
    if (status < 0)
        return cli_fail_with(&error);
    if (job->settings->output.path) {
        if (save(job, &error) < 0)
            return cli_fail("%s; the recording is kept, so try `profd export %s`", error.text, id);
        say_closing_line(job, job->settings->output.path);
        if (job->settings->no_keep &&
            store_discard(daemon_data_folder(job->daemon), id, &error) < 0)
            cli_say("%s", error.text);
        return CLI_OK;
    }
    if (model_load_quality(daemon_data_folder(job->daemon), id, &job->quality, &error) < 0)
        return cli_fail_with(&error);
    char *url = daemon_viewer_url_new(job->daemon, id);
    say_closing_line(job, url ? url : "stored; 'profd open' shows it");
    if (url && !job->settings->no_open)
        browser_open(url);
    free(url);
    return CLI_OK;
}

/* A script gets one link, on the closing line. */
static void offer_live_link(const struct job *job)
{
    char *url = job->settings->output.path || !isatty(STDERR_FILENO)
                    ? NULL
                    : daemon_viewer_url_new(job->daemon, job->capture.settings.recording);
    if (url)
        cli_say("live, and newer with each reload: %s", url);
    free(url);
}

/* With arguments it runs them, and otherwise attaches to pid. */
static int record(struct job *job, char *const *arguments, pid_t pid)
{
    struct capture *capture = &job->capture;
    struct error error;
    bool exits = job->settings->output.path || job->settings->no_serve;
    int status = daemon_open(exits ? DAEMON_STORING : DAEMON_SERVING, &job->daemon, &error);

    if (status == 0)
        status = store_data_folder_check_room(daemon_data_folder(job->daemon), &error);
    if (status == 0)
        status = arguments ? capture_command(capture, job->daemon, arguments, &error)
                           : capture_process(capture, job->daemon, pid, &error);
    if (status == 0) {
        offer_live_link(job);
        status = capture_follow(capture, &error);
    }
    int outcome = status < 0 ? cli_fail_with(&error) : present(job);
    int command_status = capture->is_child ? capture_await(capture) : CLI_OK;

    capture_close(capture);
    bool is_unwanted =
        capture->hung_up || capture->stop_signal == SIGHUP || capture->stop_signal == SIGTERM;
    if (outcome == CLI_OK)
        daemon_serve_until_interrupted(job->daemon,
                                       is_unwanted ? NULL : " (--no-serve exits instead)");
    daemon_close(job->daemon);
    if (capture->interrupted)
        terminal_die_of_interrupt();
    return command_status ? command_status : outcome;
}

static int attach_to(const struct settings *settings, const struct operand_pids *pids)
{
    struct job job = {0};
    struct error error;
    int status = prepare(&job, settings, NULL);

    if (status != CLI_OK)
        return status;
    if (settings->capture.itt)
        return cli_usage_error(
            "a program picks its ITT collector as it starts; use `profd record --itt`");
    vec_each (pid, pids)
        if (*pid && capture_check_pid(*pid, &error) < 0)
            return cli_fail_with(&error);
    job.capture.others = pids->items[1] ? &pids->items[1] : NULL;
    return record(&job, NULL, pids->items[0]);
}

static int attach(const struct settings *settings, const char *const *words)
{
    struct operand_pids pids = {0};
    int status = operand_read_pids(words, &pids) ?: attach_to(settings, &pids);

    vec_free(&pids);
    return status;
}

/* With perf, "-p PID -- sleep 5" is the way to give a duration. */
static int attach_by_option(struct settings settings, char **operands)
{
    struct error error;
    bool sleeps = operands[0] && strcmp(operands[0], "sleep") == 0 && operands[1] && !operands[2] &&
                  !settings.capture.duration_ns &&
                  units_parse_duration(operands[1], &settings.capture.duration_ns, &error) == 0 &&
                  settings.capture.duration_ns;

    if (operands[0] && !sleeps)
        return cli_usage_error("-p cannot go with '%s'; to stop after a time, write -d 5s",
                               operands[0]);
    return attach(&settings, settings.pids.items);
}

static int run_record(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    struct job job = {0};
    struct program program;
    struct error error;

    if (settings->pids.count)
        return attach_by_option(*settings, operands);
    if (!operands[0])
        return cli_usage_error("record needs a command to run: profd record %s",
                               cli_record_command.usage);
    int status = prepare(&job, settings, operands);
    if (status != CLI_OK)
        return status;
    if (settings->output.path && strcmp(settings->output.path, "-") == 0)
        return cli_usage_error("standard output is the command's; give -o a file");
    status = program_find(operands[0], &program, &error);
    free(program.path);
    return status < 0 ? cli_fail_with(&error) : record(&job, operands, 0);
}

static int run_attach(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;

    if (settings->pids.count)
        return attach_by_option(*settings, operands);
    if (!operands[0])
        return cli_usage_error("attach needs the pid of a process: profd attach %s",
                               cli_attach_command.usage);
    return attach(settings, (const char *const *)operands);
}

#define PAUSE_HELP                                                                                 \
    "--engine pause stops a running thread for a moment, with ptrace, to copy its stack. It is "   \
    "for where perf events are refused and nothing can be preloaded. It can cut a long system "    \
    "call short, so auto never chooses it.\n"

#define MAKES_A_RECORDING                                                                          \
    .groups = {CAPTURE_GROUP(struct settings, capture),                                            \
               {NULL, pid_option, 0},                                                              \
               {"Output", options, 0},                                                             \
               OUTPUT_FILE_GROUP(struct settings, output),                                         \
               CLI_SYMBOLS_GROUP(struct settings, symbols)},                                       \
    .settings_size = sizeof(struct settings)

const struct cli_command cli_record_command = {
    .name = "record",
    .summary = "Run a command and record it, with its children",
    .usage = "[OPTIONS] -- CMD [ARGS...]",
    .description =
        "Runs the command and records it, and all that it forks or execs, until it ends. "
        "Standard input and output stay the command's, and its exit status becomes "
        "profd's. Each signal reaches the command once, and the recording is saved however the "
        "command ends. After --duration the command runs on, "
        "and profd waits for it.\n" PAUSE_HELP
        "With no daemon running and no -o, it then serves the link until Ctrl-C.",
    .examples = "profd record -- make -j8\n"
                "profd record --cpu-time -r 4000 -o query.json.gz -- sqlite3 shop.db '.read q.sql'",
    MAKES_A_RECORDING,
    .operands = CLI_COMMAND_LINE,
    .run = run_record,
};

const struct cli_command cli_attach_command = {
    .name = "attach",
    .summary = "Record running processes, with their children",
    .usage = "[OPTIONS] PID...",
    .description = "Records a process of yours until Ctrl-C, --duration or its end. Several, such "
                   "as a client and its server, go into one recording. Unless "
                   "--engine pause is given, the process is "
                   "not stopped, traced or sent any signal. If it links the client library, its "
                   "zones are recorded too.\n" PAUSE_HELP
                   "With no daemon running and no -o, it then serves the link until Ctrl-C.",
    .examples = "profd attach $(pidof redis-server)\n"
                "profd attach -d 10s --skip-thread 'bio_*' -o redis.json 4242",
    MAKES_A_RECORDING,
    .operands = CLI_PROCESS,
    .most_operands = INT_MAX,
    .run = run_attach,
};
