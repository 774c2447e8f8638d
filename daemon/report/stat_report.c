/* Lays out the figures of several runs. The table is printed from the JSON, so the two agree. */
#include "daemon/report/stat_report.h"

#include <math.h>

#include "daemon/base/text.h"
#include "daemon/base/units.h"

enum unit {
    NUMBER,
    NANOSECONDS,
    FRACTION,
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
    size_t zone;
    double total_ns;
};

static int longest_first(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? 1 : -1;
    return a->zone > b->zone ? 1 : -1;
}

json_t *stat_report_new(const struct stat_runs *stat)
{
    VEC(struct rank) ranks = {0};
    json_t *zones = json_array();
    int runs[] = {[STAT_PLAIN] = 0, [STAT_COUNTED] = 0};

    for (size_t zone = 0; zone < stat->names.texts.count; zone++)
        vec_push(&ranks, (struct rank){zone, stat_spread_of(stat, zone, STAT_TOTAL_NS).median});
    vec_sort(&ranks, longest_first);
    vec_each (rank, &ranks)
        json_array_append_new(zones, zone_new(stat, rank->zone));
    vec_free(&ranks);
    vec_each (run, &stat->runs)
        runs[run->mode]++;
    return json_pack("{si si so so so}", "runs", runs[STAT_PLAIN], "counted_runs",
                     runs[STAT_COUNTED], "wall_ns", spread_new(stat_wall_time(stat)), "zones",
                     zones, "warnings", stat_warnings_new(stat));
}

static void print_row(FILE *out, const char *label, const json_t *spread, enum unit unit)
{
    static const char *const columns[] = {"min", "median", "max"};

    fprintf(out, "  %-18s", label);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        double value = json_number_value(json_object_get(spread, columns[i]));
        if (json_is_string(spread))
            fprintf(out, " %14s", json_string_value(spread));
        else if (unit == NANOSECONDS)
            fprintf(out, " %14s", units_duration_text((uint64_t)value).text);
        else if (unit == FRACTION)
            fprintf(out, " %13.1f%%", 100 * value);
        else
            fprintf(out, " %14.15g", value);
    }
    fputc('\n', out);
}

void stat_report_print(const json_t *report, FILE *out)
{
    const json_t *zones = json_object_get(report, "zones");

    fprintf(out, "%-20s %14s %14s %14s\nwhole run\n", "", "minimum", "median", "maximum");
    print_row(out, "wall time", json_object_get(report, "wall_ns"), NANOSECONDS);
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
