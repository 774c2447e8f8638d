/* Lays out the figures of several runs. The table is printed from the JSON, so the two agree. */
#include "daemon/report/stat_report.h"

#include <math.h>

#include "daemon/base/text.h"
#include "daemon/base/units.h"
#include "daemon/model/short_name.h"
#include "daemon/report/section.h"
#include "daemon/report/threads.h"

enum unit {
    NUMBER,
    NANOSECONDS,
    FRACTION,
    BYTES,
};

enum {
    FUNCTIONS_SHOWN = 10
};

static const struct measure {
    const char *key, *label;
    enum unit unit;
} measures[STAT_MEASURES] = {
    [STAT_COUNT] = {"count", "count", NUMBER},
    [STAT_TOTAL_NS] = {"total_ns", "total time", NANOSECONDS},
    [STAT_LONGEST_NS] = {"longest_ns", "longest", NANOSECONDS},
    [STAT_SHARE] = {"share", "share of the run", FRACTION},
    [STAT_COUNTERS + STORE_COUNTER_CPU_NS] = {"cpu_time_ns", "CPU time", NANOSECONDS},
    [STAT_COUNTERS + STORE_COUNTER_FAULTS] = {"page_faults", "page faults", NUMBER},
    [STAT_COUNTERS + STORE_COUNTER_SWITCHES] = {"context_switches", "context switches", NUMBER},
    [STAT_COUNTERS + STORE_COUNTER_CYCLES] = {"cycles", "cycles", NUMBER},
    [STAT_COUNTERS + STORE_COUNTER_INSTRUCTIONS] = {"instructions", "instructions", NUMBER},
};

static const struct measure wholes[STAT_WHOLES] = {
    [STAT_WALL_NS] = {"wall_ns", "wall time", NANOSECONDS},
    [STAT_CPU_NS] = {"cpu_time_ns", "CPU time", NANOSECONDS},
    [STAT_PEAK_BYTES] = {"peak_memory_bytes", "peak memory", BYTES},
};

static json_t *number_new(double value)
{
    return value == floor(value) && value < 0x1p53 ? json_integer((json_int_t)value)
                                                   : json_real(value);
}

static json_t *spread_new(struct stat_spread spread)
{
    if (spread.state != STAT_KNOWN)
        return json_string("unavailable");
    return json_pack("{so so so}", "min", number_new(spread.min), "median",
                     number_new(spread.median), "max", number_new(spread.max));
}

static json_t *zone_new(const struct stat_runs *stat, size_t zone)
{
    json_t *json = json_pack("{ss}", "name", stat->names.texts.items[zone]);

    for (enum stat_measure measure = 0; measure < STAT_MEASURES; measure++) {
        struct stat_spread spread = stat_spread_of(stat, zone, measure);
        if (spread.state != STAT_NOT_ASKED)
            json_object_set_new(json, measures[measure].key, spread_new(spread));
    }
    return json;
}

struct rank {
    size_t number; /* of a zone or a function */
    double total_ns;
};

static int longest_first(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? 1 : -1;
    return a->number > b->number ? 1 : -1;
}

static json_t *states_new(json_t *reports)
{
    json_t *states = json_object(), *report;
    size_t i;

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++) {
        stat_values values = {0};
        json_array_foreach (reports, i, report)
            vec_push(&values, round(1e6 * report_number(json_object_get(report, "states"),
                                                        report_state_keys[state])));
        json_object_set_new(states, report_state_keys[state],
                            spread_new(stat_spread_take(&values)));
    }
    return states;
}

static json_t *functions_new(json_t *reports)
{
    size_t runs = json_array_size(reports), run, i;
    json_t *list = json_array(), *report, *function;
    struct intern names = {0};
    VEC(stat_values) times = {0};
    VEC(struct stat_spread) spreads = {0};
    VEC(struct rank) ranks = {0};

    json_array_foreach (reports, run, report) {
        json_array_foreach (json_object_get(json_object_get(report, "functions"), "by_self"), i,
                            function) {
            uint32_t number = intern_add(&names, report_text(function, "name"));
            if (number >= times.count)
                vec_push(&times, (stat_values){memory_new(runs * sizeof(double)), runs, runs});
            times.items[number].items[run] += round(1e6 * report_number(function, "self_ms"));
        }
    }
    for (i = 0; i < times.count; i++) {
        vec_push(&spreads, stat_spread_take(&times.items[i]));
        vec_push(&ranks, (struct rank){i, spreads.items[i].median});
    }
    vec_sort(&ranks, longest_first);
    vec_each (rank, &ranks)
        if (json_array_size(list) < FUNCTIONS_SHOWN && rank->total_ns > 0)
            json_array_append_new(list,
                                  json_pack("{ss so}", "name", names.texts.items[rank->number],
                                            "self_ns", spread_new(spreads.items[rank->number])));
    intern_free(&names);
    vec_free(&times);
    vec_free(&spreads);
    vec_free(&ranks);
    return list;
}

json_t *stat_report_new(const struct stat_runs *stat, json_t *reports)
{
    VEC(struct rank) ranks = {0};
    json_t *zones = json_array();
    int runs[STAT_MODES] = {0};

    for (size_t zone = 0; zone < stat->names.texts.count; zone++)
        vec_push(&ranks, (struct rank){zone, stat_spread_of(stat, zone, STAT_TOTAL_NS).median});
    vec_sort(&ranks, longest_first);
    vec_each (rank, &ranks)
        json_array_append_new(zones, zone_new(stat, rank->number));
    vec_free(&ranks);
    vec_each (run, &stat->runs)
        runs[run->mode]++;
    json_t *json = json_pack("{si si si so so}", "runs", runs[STAT_PLAIN], "counted_runs",
                             runs[STAT_COUNTED], "sampled_runs", runs[STAT_SAMPLED], "zones", zones,
                             "warnings", stat_warnings_new(stat));
    for (enum stat_whole figure = 0; figure < STAT_WHOLES; figure++)
        json_object_set_new(json, wholes[figure].key, spread_new(stat_whole_of(stat, figure)));
    if (json_array_size(reports))
        json_object_update_new(json, json_pack("{so so}", "states", states_new(reports),
                                               "functions", functions_new(reports)));
    return json;
}

static void print_spread(FILE *out, const char *label, const json_t *spread, enum unit unit)
{
    static const char *const columns[] = {"min", "median", "max"};

    fprintf(out, "  %-18s", label);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        double value = json_number_value(json_object_get(spread, columns[i]));
        if (json_is_string(spread))
            fprintf(out, " %14s", json_string_value(spread));
        else if (unit == NANOSECONDS)
            fprintf(out, " %14s", units_duration_text((uint64_t)value).text);
        else if (unit == BYTES)
            fprintf(out, " %14s", units_size_text((uint64_t)value).text);
        else if (unit == FRACTION)
            fprintf(out, " %13.1f%%", 100 * value);
        else
            fprintf(out, " %14.15g", value);
    }
}

static void print_row(FILE *out, const char *label, const json_t *spread, enum unit unit)
{
    print_spread(out, label, spread, unit);
    fputc('\n', out);
}

/* A function's name comes last, as it may be long. */
static void print_samples(const json_t *report, FILE *out)
{
    json_t *states = json_object_get(report, "states"), *function;
    size_t i;

    fputs("states, over all threads\n", out);
    for (int state = 0; state < WIRE_STATE_COUNT; state++)
        print_row(out, model_state_name(state), json_object_get(states, report_state_keys[state]),
                  NANOSECONDS);
    json_array_foreach (json_object_get(report, "functions"), i, function) {
        char *brief = short_name_new(report_text(function, "name")),
             *name = text_printable_new(brief);
        fputs(i ? "" : "functions, by CPU time in themselves\n", out);
        print_spread(out, "", json_object_get(function, "self_ns"), NANOSECONDS);
        fprintf(out, "  %s\n", name);
        free(brief);
        free(name);
    }
}

void stat_report_print(const json_t *report, FILE *out)
{
    const json_t *zones = json_object_get(report, "zones");

    fprintf(out, "%-20s %14s %14s %14s\nwhole run\n", "", "minimum", "median", "maximum");
    for (const struct measure *whole = wholes; whole < wholes + STAT_WHOLES; whole++)
        print_row(out, whole->label, json_object_get(report, whole->key), whole->unit);
    if (json_object_get(report, "states"))
        print_samples(report, out);
    for (size_t i = 0; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        char *name = text_printable_new(json_string_value(json_object_get(zone, "name")));
        fprintf(out, "%s\n", name);
        free(name);
        for (const struct measure *measure = measures; measure < measures + STAT_MEASURES;
             measure++)
            if (json_object_get(zone, measure->key))
                print_row(out, measure->label, json_object_get(zone, measure->key), measure->unit);
    }
}
