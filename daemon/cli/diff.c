/* profd diff: what changed between recordings, and a gate for CI. */
#include "daemon/report/diff.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/reading.h"
#include "daemon/report/report.h"

#define SPEED_RATIO_TOLD 1.2

enum {
    REGRESSIONS_NAMED = 3
};

struct settings {
    bool json, by_share;
    const char *fail_over;
    uint64_t top;
    struct cli_window window;
    struct cli_symbols symbols;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"json", 0, CLI_FLAG, FIELD(json), .help = "Print JSON, for scripts"},
    {"top", 'n', CLI_COUNT, FIELD(top), "N", .help = "The length of each list (default 15), or all",
     .least = 1, .takes_all = true},
    {"by-share", 0, CLI_FLAG, FIELD(by_share),
     .help = "Compare shares and not times, for recordings of unequal length"},
    {"fail-over", 0, CLI_TEXT, FIELD(fail_over), "PERCENT",
     .help = "Exit with 3 if a function or a zone grew by this much, as in 20%, and noise does not "
             "explain it"},
    {0},
};

static int read_percent(const char *text, double *fraction)
{
    char *end;
    double percent = strtod(text, &end);
    const char *rest = end + strspn(end, " ");
    bool has_sign = *rest == '%';

    rest += has_sign;
    if (end == text || rest[strspn(rest, " \t\r\n")] || strpbrk(text, "xX") || !isfinite(percent) ||
        percent < 0)
        return cli_usage_error("--fail-over: '%s' is not a percentage; write it like 20%%", text);
    if (!has_sign && percent > 0 && percent < 2)
        return cli_usage_error(
            "--fail-over: '%s' could be a percentage or a ratio; write it with a %%, like 20%%",
            text);
    *fraction = percent / 100;
    return CLI_OK;
}

/* How many operands are BEFORE; 0 if that cannot be told. Two need no word between them. */
static size_t count_before(char **operands, size_t *first_after)
{
    size_t count = 0, before = 0, separators = 0;

    for (; operands[count]; count++) {
        if (strcmp(operands[count], "vs") == 0) {
            before = count;
            separators++;
        }
    }
    *first_after = count == 2 ? 1 : before + 1;
    if (count == 2)
        return 1;
    return separators == 1 && *first_after < count ? before : 0;
}

static int load_reports(struct cli_reading *reading, char **operands, size_t count, json_t *reports)
{
    int status = CLI_OK;

    for (size_t i = 0; i < count && operands[i] && status == CLI_OK; i++) {
        json_t *report = NULL;
        status = cli_reading_report(reading, operands[i], SIZE_MAX, &report);
        json_array_append_new(reports, report);
    }
    return status;
}

/* A gate must not pass for lack of evidence. */
static int check_evidence(const struct diff_input *input)
{
    json_t *report;
    size_t i;

    for (size_t side = 0; side < DIFF_SIDES; side++) {
        json_array_foreach (input->reports[side], i, report) {
            if (json_is_true(json_object_get(report, "damaged")))
                return cli_fail(
                    "recording %s lacks part of its log, so the gate cannot pass; record it again",
                    report_text(report, "id"));
            if (report_number(json_object_get(report, "quality"), "samples") <= 0 &&
                !json_array_size(json_object_get(report, "zones")))
                return cli_fail("recording %s has neither samples nor zones, so the gate cannot "
                                "pass; record a longer run",
                                report_text(report, "id"));
        }
    }
    return CLI_OK;
}

static int give_verdict(const struct diff_input *input, json_t *diff)
{
    json_t *regressions = json_object_get(diff, "regressions");
    size_t count = json_array_size(regressions);
    double ratio = diff_speed_ratio(diff);

    if (check_evidence(input) != CLI_OK)
        return CLI_FAILED;
    for (size_t i = 0; i < MIN(count, REGRESSIONS_NAMED); i++) {
        char *words = diff_regression_words_new(json_array_get(regressions, i));
        cli_say("regression: %s", words);
        free(words);
    }
    if (count > REGRESSIONS_NAMED)
        cli_say("and %zu more, listed above", count - REGRESSIONS_NAMED);
    if (count && ratio <= 0 && json_array_size(input->reports[DIFF_AFTER]) == 1)
        cli_say("a busier machine can do that to one run; record with --calibrate, or several "
                "times on each side");
    if (!count)
        cli_say("no regression of %g%% or more stands out from the noise", 100 * input->fail_over);
    if (!count && ratio > 0 && fmax(ratio, 1 / ratio) > SPEED_RATIO_TOLD)
        cli_say("the machine's speed changed by a factor of %.1f, which can hide one; record "
                "again, or several times on each side",
                fmax(ratio, 1 / ratio));
    return count ? CLI_REGRESSED : CLI_OK;
}

static int compare(const struct settings *settings, const struct diff_input *input)
{
    json_t *diff = diff_json_new(input);

    if (settings->json)
        cli_print_json(diff);
    else
        diff_print(diff, stdout);
    fflush(stdout);
    int status = input->gates ? give_verdict(input, diff) : CLI_OK;
    json_decref(diff);
    return status;
}

static int run(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    struct diff_input input = {
        .top = settings->top, .by_share = settings->by_share, .gates = settings->fail_over};
    struct cli_reading reading;
    size_t first_after, before = count_before(operands, &first_after);

    if (!before)
        return cli_usage_error(
            "put one 'vs' between the two sides: profd diff old-*.profd vs new-*.profd");
    if (input.gates && read_percent(settings->fail_over, &input.fail_over) != CLI_OK)
        return CLI_USAGE;
    for (size_t side = 0; side < DIFF_SIDES; side++)
        input.reports[side] = json_array();
    int status = cli_reading_begin(&reading, &settings->window, &settings->symbols);
    status = status ?: load_reports(&reading, operands, before, input.reports[DIFF_BEFORE]);
    status =
        status
            ?: load_reports(&reading, operands + first_after, SIZE_MAX, input.reports[DIFF_AFTER]);
    status = status ?: compare(settings, &input);
    for (size_t side = 0; side < DIFF_SIDES; side++)
        json_decref(input.reports[side]);
    cli_reading_end(&reading);
    return status;
}

const struct cli_command cli_diff_command = {
    .name = "diff",
    .summary = "Rank what got slower or faster, and fail a build on it",
    .usage = "[OPTIONS] BEFORE AFTER | BEFORE... vs AFTER...",
    .description =
        "Compares states, functions, sleeps, locks and zones by name, so the recordings "
        "may be of different builds, and marks the changes that noise explains. With one "
        "recording a side that is 30 to 45%; several narrow it. A window or a filter applies to "
        "all.\n"
        "Each is a unique prefix of an ID, a name or a FILE.profd.",
    .examples = "profd diff 3f latest\nprofd diff --fail-over 20% old-*.profd vs new-*.profd",
    .groups = {{"Options", options, 0},
               CLI_WINDOW_GROUPS(struct settings, window),
               CLI_SYMBOLS_GROUP(struct settings, symbols)},
    .operands = CLI_RECORDINGS,
    .least_operands = 2,
    .most_operands = INT_MAX,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.top = REPORT_TOP_DEFAULT},
    .run = run,
};
