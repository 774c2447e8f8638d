/* profd report: answers with no browser. */
#include "daemon/report/report.h"

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/reading.h"
#include "daemon/report/tree.h"

struct settings {
    bool json, tree;
    const char *metric;
    uint64_t top;
    struct cli_window window;
    struct cli_symbols symbols;
};

static const struct settings defaults = {.top = REPORT_TOP_DEFAULT};

static const struct cli_option options[] = {
    {"json", 0, CLI_FLAG, offsetof(struct settings, json), .help = "Print JSON, for scripts"},
    {"top", 'n', CLI_COUNT, offsetof(struct settings, top), "N",
     .help = "The length of each list (default 15), or all", .least = 1, .takes_all = true},
    {"tree", 0, CLI_FLAG, offsetof(struct settings, tree), .help = "Print the call tree"},
    {"metric", 0, CLI_TEXT, offsetof(struct settings, metric), "METRIC",
     .help = "What the tree weighs: wall (the default), cpu, ..."},
    {0},
};

static int run_report(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    struct cli_reading reading;
    const struct metric *metric = &metrics[METRIC_WALL];
    struct error error;
    json_t *report = NULL;

    if (settings->metric && metric_parse(settings->metric, &metric, &error) < 0)
        return cli_usage_error("--metric: %s", error.text);
    if (settings->metric && !settings->tree)
        return cli_usage_error("--metric is what the call tree weighs; add --tree");
    int status = cli_reading_begin(&reading, &settings->window, &settings->symbols);
    reading.tree = settings->tree ? metric : NULL;
    if (status == CLI_OK)
        status = cli_reading_report(&reading, operands[0], settings->top, &report);
    if (report && settings->json)
        cli_print_json(report);
    else if (report)
        (settings->tree ? report_tree_print : report_print)(report, settings->top, stdout);
    json_decref(report);
    cli_reading_end(&reading);
    return status;
}

const struct cli_command cli_report_command = {
    .name = "report",
    .summary = "Print thread states, top functions, sleeps, locks and zones",
    .usage = "[OPTIONS] [ID]",
    .description =
        "Prints any deadlock, the processes and the critical path through them, where each "
        "thread's time went, the functions that used the most CPU, the "
        "longest sleeps and what they waited for, the locks most waited for with what their "
        "holders were doing, "
        "the zones, and how far the recording can be trusted. With --focus it adds that function's "
        "callers, callees and lines.\n" CLI_ID_HELP,
    .examples = "profd report\nprofd report --thread 'worker*' --focus parse\n"
                "profd report run.profd --last 10s --tree --metric cpu",
    .groups = {{"Options", options, 0},
               CLI_WINDOW_GROUPS(struct settings, window),
               CLI_SYMBOLS_GROUP(struct settings, symbols)},
    .operands = CLI_RECORDINGS,
    .most_operands = 1,
    .settings_size = sizeof(struct settings),
    .defaults = &defaults,
    .run = run_report,
};
