/* What changed between two reports, matched by name so that it holds across rebuilds. */
#include "daemon/report/diff.h"

#include <math.h>
#include <string.h>

#include "daemon/report/report.h"
#include "daemon/report/table.h"
#include "daemon/report/threads.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

static const char *const sides[SIDES] = {"before", "after"};

static const struct report_ranking states = {
    .key = "states", .title = "All threads", .heading = "state"};

static const struct metric_unit *unit_of(const struct report_ranking *ranking)
{
    return ranking->metric ? ranking->metric->unit : &metric_nanoseconds;
}

struct change {
    const char *name;
    double amount[SIDES], share[SIDES];
    double size; /* what it is ranked by */
};

struct changes {
    VEC(struct change) list;
    struct intern names; /* numbered as the list is */
};

static void add(struct changes *changes, const char *name, size_t side, double amount, double whole)
{
    uint32_t number = intern_add(&changes->names, name);
    if (number == changes->list.count)
        vec_push(&changes->list, (struct change){.name = changes->names.texts.items[number]});
    changes->list.items[number].amount[side] += amount;
    changes->list.items[number].share[side] += whole > 0 ? amount / whole : 0;
}

static int greatest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->size != b->size ? MODEL_ORDER(b->size, a->size) : strcmp(a->name, b->name);
}

/* Frees the changes. */
static json_t *ranking_new(struct changes *changes, const struct metric_unit *unit, bool by_share,
                           size_t top)
{
    json_t *list = json_array();

    vec_each (change, &changes->list)
        change->size = fabs(by_share ? change->share[AFTER] - change->share[BEFORE]
                                     : change->amount[AFTER] - change->amount[BEFORE]);
    vec_sort(&changes->list, greatest_first);
    vec_each (change, &changes->list) {
        double difference = change->amount[AFTER] - change->amount[BEFORE];
        if (change->size > 0 && json_array_size(list) < top)
            json_array_append_new(
                list, json_pack("{ss sf sf sf sf sf}", "name", change->name,
                                report_key("before", unit).text, change->amount[BEFORE],
                                report_key("after", unit).text, change->amount[AFTER],
                                report_key("change", unit).text,
                                round(unit->scale * difference) / unit->scale, "before_share",
                                change->share[BEFORE], "after_share", change->share[AFTER]));
    }
    vec_free(&changes->list);
    intern_free(&changes->names);
    return list;
}

static double thread_time_ms(json_t *report)
{
    double ms = 0;
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        ms += report_number(json_object_get(report, "states"), report_state_keys[state]);
    return ms;
}

static void add_ranking(struct changes *changes, const struct report_ranking *ranking,
                        json_t *report, size_t side)
{
    const struct metric *metric = ranking->metric;
    json_t *owner = metric ? json_object_get(report, metric->ranking) : report, *entry;
    double whole = metric ? report_number(owner, report_key(metric->name, metric->unit).text)
                          : thread_time_ms(report);
    struct report_key amount = report_key(ranking->amount, unit_of(ranking));
    size_t i;

    json_array_foreach (json_object_get(owner, ranking->list), i, entry)
        add(changes, ranking->name_of ? ranking->name_of(entry) : report_text(entry, "name"), side,
            report_number(entry, amount.text), whole);
}

json_t *diff_json_new(json_t *before, json_t *after, bool by_share, size_t top)
{
    json_t *reports[SIDES] = {before, after}, *diff = json_object();
    struct report_rankings rankings = report_rankings_new();
    struct changes changes = {0};

    for (size_t side = 0; side < SIDES; side++) {
        json_t *report = reports[side];
        json_object_set_new(diff, sides[side],
                            json_pack("{ss ss sf sf sO}", "id", report_text(report, "id"), "name",
                                      report_text(report, "name"), "duration_ms",
                                      report_number(report, "duration_ms"), "cpu_ms",
                                      report_number(json_object_get(report, "functions"), "cpu_ms"),
                                      "warnings", json_object_get(report, "warnings")));
        for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
            add(&changes, model_state_name(state), side,
                report_number(json_object_get(report, "states"), report_state_keys[state]),
                thread_time_ms(report));
    }
    json_object_set_new(diff, states.key,
                        ranking_new(&changes, unit_of(&states), by_share, WIRE_STATE_COUNT));
    vec_each (ranking, &rankings) {
        for (size_t side = 0; side < SIDES; side++)
            add_ranking(&changes, ranking, reports[side], side);
        json_object_set_new(diff, ranking->key,
                            ranking_new(&changes, unit_of(ranking), by_share, top));
    }
    vec_free(&rankings);
    return diff;
}

/* Returns how many it printed. */
static size_t print_changes(json_t *diff, const struct report_ranking *ranking, FILE *out)
{
    char *headings = memory_printf("change||before|after|share|now|%s", ranking->heading);
    struct table table = table_begin(ranking->title, "rrrrrrl", headings);
    const struct metric_unit *unit = unit_of(ranking);
    json_t *changes = json_object_get(diff, ranking->key), *change;
    size_t i;

    json_array_foreach (changes, i, change) {
        double before = report_number(change, report_key("before", unit).text);
        double after = report_number(change, report_key("after", unit).text);
        table_cell(&table, "%c%s", after < before ? '-' : '+',
                   table_amount_text(unit, after - before).text);
        if (before > 0 && after > 0)
            table_cell(&table, "%+.0f%%", 100 * (after / before - 1));
        else
            table_cell(&table, "%s", after > 0 ? "new" : "gone");
        table_cell(&table, "%s", table_amount_text(unit, before).text);
        table_cell(&table, "%s", table_amount_text(unit, after).text);
        table_share(&table, report_number(change, "before_share"), 1);
        table_share(&table, report_number(change, "after_share"), 1);
        table_cell(&table, "%s", report_text(change, "name"));
    }
    table_end(&table, out);
    free(headings);
    return json_array_size(changes);
}

void diff_print(json_t *diff, FILE *out)
{
    struct report_rankings rankings = report_rankings_new();
    json_t *warning;
    size_t i;

    for (size_t side = 0; side < SIDES; side++) {
        json_t *recording = json_object_get(diff, sides[side]);
        table_paragraph(out, 0, "%-6s  %s (%s): %s, with %s of CPU", sides[side],
                        report_text(recording, "name"), report_text(recording, "id"),
                        table_time_text(report_number(recording, "duration_ms")).text,
                        table_time_text(report_number(recording, "cpu_ms")).text);
        json_array_foreach (json_object_get(recording, "warnings"), i, warning)
            table_paragraph(out, 8, "warning: %s", json_string_value(warning));
    }
    size_t printed = print_changes(diff, &states, out);
    vec_each (ranking, &rankings)
        printed += print_changes(diff, ranking, out);
    vec_free(&rankings);
    if (!printed)
        fputs("\nNothing changed.\n", out);
}
