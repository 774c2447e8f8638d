/* What changed between two reports, matched by name so that it holds across rebuilds. */
#include "daemon/report/diff.h"

#include <math.h>
#include <string.h>

#include "daemon/report/section.h"
#include "daemon/report/table.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

static const char *const sides[SIDES] = {"before", "after"};

static const struct section {
    const char *key, *title, *heading;
    const char *list;   /* in a report, or in its functions */
    const char *name;   /* the members of an entry that hold its name, */
    const char *amount; /* and its time */
} sections[] = {
    {"functions", "Functions, by CPU time in themselves", "function", "by_self", "name", "self_ms"},
    {"functions_total", "Functions, by CPU time with what they call", "function", "by_total",
     "name", "total_ms"},
    {"sleeps", "Sleeps", "call < caller", "sleeps", "where", "total_ms"},
    {"locks", "Lock waits", "lock", "locks", "name", "total_ms"},
    {"zones", "Zones", "zone", "zones", "name", "total_ms"},
};

struct change {
    const char *name;
    double ms[SIDES], share[SIDES];
    double size; /* what it is ranked by */
};

struct changes {
    VEC(struct change) list;
    struct intern names; /* numbered as the list is */
};

static void add(struct changes *changes, const char *name, size_t side, double ms, double whole_ms)
{
    uint32_t number = intern_add(&changes->names, name);
    if (number == changes->list.count)
        vec_push(&changes->list, (struct change){.name = changes->names.texts.items[number]});
    changes->list.items[number].ms[side] += ms;
    changes->list.items[number].share[side] += whole_ms > 0 ? ms / whole_ms : 0;
}

static int greatest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->size != b->size ? MODEL_ORDER(b->size, a->size) : strcmp(a->name, b->name);
}

/* Frees the changes. */
static json_t *ranking_new(struct changes *changes, bool by_share, size_t top)
{
    json_t *list = json_array();

    vec_each (change, &changes->list)
        change->size = fabs(by_share ? change->share[AFTER] - change->share[BEFORE]
                                     : change->ms[AFTER] - change->ms[BEFORE]);
    vec_sort(&changes->list, greatest_first);
    vec_each (change, &changes->list)
        if (change->size > 0 && json_array_size(list) < top)
            json_array_append_new(
                list, json_pack("{ss sf sf sf sf sf}", "name", change->name, "before_ms",
                                change->ms[BEFORE], "after_ms", change->ms[AFTER], "change_ms",
                                round(1e6 * (change->ms[AFTER] - change->ms[BEFORE])) / 1e6,
                                "before_share", change->share[BEFORE], "after_share",
                                change->share[AFTER]));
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

/* It goes by an address, which changes from run to run, or by its type, which says too little. */
static bool is_nameless_lock(json_t *entry)
{
    const char *name = report_text(entry, "name");
    return strcmp(name, report_text(entry, "address")) == 0 || strstr(name, "pthread ") == name;
}

static void add_section(struct changes *changes, const struct section *section, json_t *report,
                        size_t side)
{
    json_t *functions = json_object_get(report, "functions");
    json_t *list = json_object_get(functions, section->list), *entry;
    double whole_ms = list ? report_number(functions, "cpu_ms") : thread_time_ms(report);
    size_t i;

    if (!list)
        list = json_object_get(report, section->list);
    json_array_foreach (list, i, entry) {
        const char *name = report_text(entry, section->name);
        if (is_nameless_lock(entry) && *report_text(entry, "waiter_where"))
            name = report_text(entry, "waiter_where");
        add(changes, name, side, report_number(entry, section->amount), whole_ms);
    }
}

json_t *diff_json_new(json_t *before, json_t *after, bool by_share, size_t top)
{
    json_t *reports[SIDES] = {before, after}, *diff = json_object();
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
    json_object_set_new(diff, "states", ranking_new(&changes, by_share, WIRE_STATE_COUNT));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        for (size_t side = 0; side < SIDES; side++)
            add_section(&changes, &sections[i], reports[side], side);
        json_object_set_new(diff, sections[i].key, ranking_new(&changes, by_share, top));
    }
    return diff;
}

/* Returns how many it printed. */
static size_t print_changes(json_t *changes, const char *title, const char *heading, FILE *out)
{
    char *headings = memory_printf("change||before|after|share|now|%s", heading);
    struct table table = table_begin(title, "rrrrrrl", headings);
    json_t *change;
    size_t i;

    json_array_foreach (changes, i, change) {
        double before_ms = report_number(change, "before_ms");
        double after_ms = report_number(change, "after_ms");
        table_cell(&table, "%c%s", after_ms < before_ms ? '-' : '+',
                   table_time_text(after_ms - before_ms).text);
        if (before_ms > 0 && after_ms > 0)
            table_cell(&table, "%+.0f%%", 100 * (after_ms / before_ms - 1));
        else
            table_cell(&table, "%s", after_ms > 0 ? "new" : "gone");
        table_time(&table, before_ms);
        table_time(&table, after_ms);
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
    size_t printed = print_changes(json_object_get(diff, "states"), "All threads", "state", out);
    for (i = 0; i < COUNT_OF(sections); i++)
        printed += print_changes(json_object_get(diff, sections[i].key), sections[i].title,
                                 sections[i].heading, out);
    if (!printed)
        fputs("\nNothing changed.\n", out);
}
