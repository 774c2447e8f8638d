/* What changed between two sets of reports, as JSON and as text. */
#include "daemon/report/diff.h"

#include <math.h>
#include <string.h>

#include "daemon/model/short_name.h"
#include "daemon/model/window.h"
#include "daemon/report/changes.h"
#include "daemon/report/report.h"
#include "daemon/report/table.h"

/* A change below this part of the whole run fails no gate. */
#define LEAST_WEIGHT 0.01

enum {
    WARNINGS_SHOWN = 3 /* of a side with several runs, which mostly repeat each other */
};

static const char *const sides[DIFF_SIDES] = {"before", "after"};

static json_t *side_new(json_t *reports)
{
    json_t *first = json_array_get(reports, 0), *ids = json_array(), *warnings = json_array();
    double count = (double)json_array_size(reports), duration_ms = 0, cpu_ms = 0, speed = 0;
    bool has_speeds = true;
    json_t *report;
    size_t i;

    json_array_foreach (reports, i, report) {
        json_array_append(ids, json_object_get(report, "id"));
        json_array_extend(warnings, json_object_get(report, "warnings"));
        duration_ms += report_number(report, "duration_ms") / count;
        cpu_ms += report_number(json_object_get(report, "functions"), "cpu_ms") / count;
        speed += report_number(report, "speed") / count;
        has_speeds &= report_number(report, "speed") > 0;
    }
    return json_pack("{ss ss so sf sf so so}", "id", report_text(first, "id"), "name",
                     report_text(first, "name"), "ids", ids, "duration_ms", duration_ms, "cpu_ms",
                     cpu_ms, "speed", report_speed_new(has_speeds ? speed : 0), "warnings",
                     warnings);
}

static json_t *change_new(const struct change *change, const struct metric_unit *unit)
{
    double before = change->amount[DIFF_BEFORE], after = change->amount[DIFF_AFTER];

    return json_pack("{ss sf sf sf sf sf sb}", "name", change->name,
                     report_key("before", unit).text, before, report_key("after", unit).text, after,
                     report_key("change", unit).text,
                     round(unit->scale * (after - before)) / unit->scale, "before_share",
                     change->share[DIFF_BEFORE], "after_share", change->share[DIFF_AFTER], "noise",
                     change->beyond_noise.certainty <= 1);
}

/* These stand for time that was not seen, which no change to the program is to blame for. */
static bool is_unseen(const char *name)
{
    static const char *const labels[] = {STORE_LABEL_NOT_SAMPLED, STORE_LABEL_LOST,
                                         STORE_LABEL_TRUNCATED, STORE_LABEL_GUESSED,
                                         STORE_LABEL_OTHER};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (strcmp(name, labels[i]) == 0)
            return true;
    return false;
}

struct regression {
    json_t *json;
    double blame;
};

struct regressions {
    struct regression *items;
    size_t count, capacity;
};

/*
 * A caller grows by as much time as its callee, but by a smaller part of itself. Where both grow
 * alike, the program's own function is likelier to have changed than a library's.
 */
static double blame_of(const struct change *change)
{
    return change->weight * fmin(change->growth, 10) * (change->is_own ? 1.5 : 1);
}

static void add_list(json_t *diff, const struct diff_input *input,
                     const struct report_ranking *ranking, struct regressions *regressions)
{
    struct changes changes = changes_new(input, ranking);
    json_t *list = json_array();

    vec_each (change, &changes.list) {
        if (change->size > 0 && (json_array_size(list) < input->top || !ranking->list))
            json_array_append_new(list, change_new(change, changes_unit(ranking)));
        if (!input->gates || !ranking->gates || change->beyond_noise.certainty <= 1 ||
            change->beyond_noise.growth < input->fail_over || change->weight < LEAST_WEIGHT ||
            change->is_moved || is_unseen(change->name))
            continue;
        json_t *json = change_new(change, changes_unit(ranking));
        json_object_update_new(
            json, json_pack("{ss ss so?}", "kind", ranking->heading, "list", ranking->key, "growth",
                            isinf(change->growth) ? NULL : json_real(change->growth)));
        vec_push(regressions, (struct regression){json, blame_of(change)});
    }
    json_object_set_new(diff, ranking->key, list);
    changes_free(&changes);
}

static int worst_first(const void *left, const void *right)
{
    const struct regression *a = left, *b = right;
    return MODEL_ORDER(b->blame, a->blame);
}

/* Names each once, and frees them. */
static json_t *regressions_new(struct regressions *regressions)
{
    json_t *list = json_array();
    struct intern named = {0};

    vec_sort(regressions, worst_first);
    vec_each (regression, regressions) {
        char *key = memory_printf("%s %s", report_text(regression->json, "kind"),
                                  report_text(regression->json, "name"));
        if (intern_add(&named, key) == json_array_size(list))
            json_array_append(list, regression->json);
        json_decref(regression->json);
        free(key);
    }
    intern_free(&named);
    vec_free(regressions);
    return list;
}

json_t *diff_json_new(const struct diff_input *input)
{
    struct report_rankings rankings = report_rankings_new();
    struct regressions regressions = {0};
    json_t *diff = json_object();

    for (size_t side = 0; side < DIFF_SIDES; side++)
        json_object_set_new(diff, sides[side], side_new(input->reports[side]));
    add_list(diff, input, &changes_of_states, &regressions);
    vec_each (ranking, &rankings)
        add_list(diff, input, ranking, &regressions);
    if (input->gates)
        json_object_set_new(diff, "regressions", regressions_new(&regressions));
    vec_free(&rankings);
    return diff;
}

static struct units_text growth_text(json_t *regression)
{
    struct units_text text = {"new"};
    if (json_is_number(json_object_get(regression, "growth")))
        snprintf(text.text, sizeof text.text, "%+.0f%%", 100 * report_number(regression, "growth"));
    return text;
}

char *diff_regression_words_new(json_t *regression)
{
    const char *kind = report_text(regression, "kind"), *name = report_text(regression, "name");
    char *brief = strcmp(kind, "function") == 0 ? short_name_new(name) : NULL;
    char *words = memory_printf("%s %s (%s)", kind, brief ?: name, growth_text(regression).text);

    free(brief);
    return words;
}

double diff_speed_ratio(json_t *diff)
{
    double before = report_number(json_object_get(diff, sides[DIFF_BEFORE]), "speed");
    return before > 0 ? report_number(json_object_get(diff, sides[DIFF_AFTER]), "speed") / before
                      : 0;
}

struct counts {
    size_t changes, noise;
};

static void print_changes(json_t *diff, const struct report_ranking *ranking, struct counts *counts,
                          FILE *out)
{
    char *headings = memory_printf("change|||before|after|share|now|%s", ranking->heading);
    struct table table =
        table_begin(ranking->title, ranking->metric ? "rrrrrrrf" : "rrrrrrrl", headings);
    const struct metric_unit *unit = changes_unit(ranking);
    json_t *change;
    size_t i;

    json_array_foreach (json_object_get(diff, ranking->key), i, change) {
        double before = report_number(change, report_key("before", unit).text);
        double after = report_number(change, report_key("after", unit).text);
        bool is_noise = json_is_true(json_object_get(change, "noise"));

        table_cell(&table, "%c%s", after < before ? '-' : '+',
                   table_amount_text(unit, after - before).text);
        if (before > 0 && after > 0)
            table_cell(&table, "%+.0f%%", 100 * (after / before - 1));
        else
            table_cell(&table, "%s", after > 0 ? "new" : "gone");
        table_cell(&table, "%s", is_noise ? "noise" : "");
        table_cell(&table, "%s", table_amount_text(unit, before).text);
        table_cell(&table, "%s", table_amount_text(unit, after).text);
        table_share(&table, report_number(change, "before_share"), 1);
        table_share(&table, report_number(change, "after_share"), 1);
        table_cell(&table, "%s", report_text(change, "name"));
        counts->changes++;
        counts->noise += is_noise;
    }
    table_end(&table, out);
    free(headings);
}

static void print_side(json_t *diff, size_t side, FILE *out)
{
    json_t *recording = json_object_get(diff, sides[side]), *warning;
    size_t count = json_array_size(json_object_get(recording, "ids")), i;
    char *more = memory_printf(" and %zu more, on average", count - 1);

    table_paragraph(out, 0, "%-6s  %s (%s)%s: %s, with %s of CPU", sides[side],
                    report_text(recording, "name"), report_text(recording, "id"),
                    count > 1 ? more : "",
                    table_time_text(report_number(recording, "duration_ms")).text,
                    table_time_text(report_number(recording, "cpu_ms")).text);
    json_array_foreach (json_object_get(recording, "warnings"), i, warning)
        if (count == 1 || i < WARNINGS_SHOWN)
            table_paragraph(out, 8, "warning: %s", json_string_value(warning));
    if (count > 1 && i > WARNINGS_SHOWN)
        table_paragraph(out, 8, "%zu more warnings: see --json", i - WARNINGS_SHOWN);
    free(more);
}

static void print_regressions(json_t *diff, FILE *out)
{
    struct table table = table_begin("Regressions", "rlf", "growth|kind|name");
    json_t *regression;
    size_t i;

    json_array_foreach (json_object_get(diff, "regressions"), i, regression) {
        table_cell(&table, "%s", growth_text(regression).text);
        table_cell(&table, "%s", report_text(regression, "kind"));
        table_cell(&table, "%s", report_text(regression, "name"));
    }
    table_end(&table, out);
}

void diff_print(json_t *diff, FILE *out)
{
    struct report_rankings rankings = report_rankings_new();
    struct counts counts = {0};

    for (size_t side = 0; side < DIFF_SIDES; side++)
        print_side(diff, side, out);
    if (diff_speed_ratio(diff) > 0)
        table_paragraph(out, 8, "the machine ran at %.2f times its speed before",
                        diff_speed_ratio(diff));
    print_changes(diff, &changes_of_states, &counts, out);
    vec_each (ranking, &rankings)
        print_changes(diff, ranking, &counts, out);
    vec_free(&rankings);
    print_regressions(diff, out);
    if (!counts.changes)
        fputs("\nNothing changed.\n", out);
    else if (counts.noise)
        fputs("\nChance explains what is marked as noise. More runs on each side narrow it.\n",
              out);
}
