/* Sums the zones of a run, and finds the minimum, median and maximum over the runs. */
#include "daemon/model/stat.h"

#include "daemon/model/model.h"
#include "daemon/model/texts.h"

struct reading {
    struct stat_runs *stat;
    struct stat_run *run;
    struct store_tables tables;
    struct texts texts;
    size_t looks;     /* at memory: the first comes before the program has any */
    struct map zones; /* a string of the tables, to the number of that name plus one */
};

static struct stat_sums *sums_for(struct reading *reading, uint32_t name)
{
    uint64_t known = map_get(&reading->zones, name);

    if (!known) {
        struct intern *names = &reading->stat->names;
        const char *text = store_tables_text(&reading->tables, name);
        bool fits = names->texts.count < MODEL_ROWS_MAX || intern_has(names, text);
        known = intern_add(names, fits ? text : STORE_LABEL_OTHER) + 1;
        if (fits)
            map_put(&reading->zones, texts_pin(&reading->texts, name), known);
    }
    while (reading->run->zones.count < known)
        vec_push(&reading->run->zones, (struct stat_sums){0});
    return &reading->run->zones.items[known - 1];
}

static void add_zone(struct stat_sums *sums, const struct store_event *zone)
{
    const uint64_t *values = zone->values;

    if (zone->open || values[STORE_ZONE_UNFINISHED]) {
        sums->unfinished++;
        return;
    }
    sums->count++;
    if (values[STORE_ZONE_RECURSIVE])
        return;
    sums->total_ns += zone->duration_ns;
    if (zone->duration_ns > sums->longest_ns)
        sums->longest_ns = zone->duration_ns;
    if (values[STORE_ZONE_ASKED])
        sums->counted_ns += zone->duration_ns;
    sums->asked |= (uint32_t)values[STORE_ZONE_ASKED];
    sums->missing |= (uint32_t)(values[STORE_ZONE_ASKED] & ~values[STORE_ZONE_MEASURED]);
    for (size_t i = 0; i < STORE_COUNTER_COUNT; i++)
        sums->counters[i] += values[STORE_ZONE_COUNTERS + i];
}

static int on_event(void *context, const struct store_event *stored)
{
    struct reading *reading = context;
    struct stat_run *run = reading->run;
    struct store_event copy = *stored, *event = &copy;

    texts_see(&reading->texts, event);
    if (texts_sweep_is_due(&reading->texts))
        texts_sweep(&reading->texts);
    if (event->type == STORE_ZONE) {
        add_zone(sums_for(reading, event->texts[STORE_ZONE_NAME]), event);
    } else if (event->type == STORE_QUALITY) {
        run->lost += event->values[STORE_QUALITY_ZONES_LOST];
        run->unmatched_ends += event->values[STORE_QUALITY_UNMATCHED_ENDS];
    } else if (event->type == STORE_USAGE && reading->looks++) {
        run->peak_bytes = MAX(run->peak_bytes, event->values[STORE_USAGE_RESIDENT_KIB] << 10);
    } else if (event->type == STORE_PROCESS) {
        if (!run->life.from_ns || event->time_ns < run->life.from_ns)
            run->life.from_ns = event->time_ns;
        if (event->time_ns + event->duration_ns > run->life.to_ns)
            run->life.to_ns = event->time_ns + event->duration_ns;
    }
    return 0;
}

int stat_add_run(struct stat_runs *stat, const char *folder, enum stat_mode mode,
                 struct error *error)
{
    struct store_snapshot *snapshot;
    int status = store_snapshot_open(folder, &snapshot, error);
    if (status < 0)
        return status;

    struct reading reading = {.stat = stat, .texts.tables = &reading.tables};
    reading.run = vec_push(&stat->runs, (struct stat_run){.mode = mode});
    status = store_replay(snapshot, STORE_SPAN_ALL, &reading.tables,
                          &(struct store_visitor){.on_event = on_event, .context = &reading});
    store_tables_free(&reading.tables);
    texts_free(&reading.texts);
    map_free(&reading.zones);
    store_snapshot_close(snapshot);
    if (status < 0)
        return error_set(error, status, "cannot read the recording in %s: %s", folder,
                         strerror(-status));
    return 0;
}

void stat_free(struct stat_runs *stat)
{
    vec_each (run, &stat->runs)
        vec_free(&run->zones);
    vec_free(&stat->runs);
    intern_free(&stat->names);
}

struct stat_sums stat_sums_of(const struct stat_run *run, size_t zone)
{
    return zone < run->zones.count ? run->zones.items[zone] : (struct stat_sums){0};
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

struct stat_spread stat_spread_take(stat_values *values)
{
    struct stat_spread spread = {.state = STAT_UNAVAILABLE};
    const double *sorted = values->items;
    size_t count = values->count;

    vec_sort(values, compare_doubles);
    if (count)
        spread = (struct stat_spread){STAT_KNOWN, sorted[0],
                                      (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                                      sorted[count - 1]};
    vec_free(values);
    return spread;
}

static double wall_ns(const struct stat_run *run)
{
    return (double)(run->life.to_ns - run->life.from_ns);
}

static double value_of(const struct stat_run *run, const struct stat_sums *sums,
                       enum stat_measure measure)
{
    switch (measure) {
    case STAT_COUNT:
        return (double)sums->count;
    case STAT_TOTAL_NS:
        return (double)sums->total_ns;
    case STAT_LONGEST_NS:
        return (double)sums->longest_ns;
    case STAT_SHARE:
        return wall_ns(run) > 0 ? (double)sums->total_ns / wall_ns(run) : 0;
    case STAT_COUNTED_NS:
        return (double)sums->counted_ns;
    default:
        return (double)sums->counters[measure - STAT_COUNTERS];
    }
}

struct stat_spread stat_spread_of(const struct stat_runs *stat, size_t zone,
                                  enum stat_measure measure)
{
    bool is_counter = measure >= STAT_COUNTERS && measure < STAT_MEASURES;
    uint32_t bit = is_counter ? 1u << (measure - STAT_COUNTERS) : 0, asked = 0, missing = 0;
    stat_values values = {0};

    vec_each (run, &stat->runs) {
        struct stat_sums sums = stat_sums_of(run, zone);
        if (run->mode != (measure < STAT_COUNTERS ? STAT_PLAIN : STAT_COUNTED))
            continue;
        asked |= sums.asked;
        missing |= sums.missing;
        vec_push(&values, value_of(run, &sums, measure));
    }
    struct stat_spread spread = stat_spread_take(&values);
    if (bit & ~asked)
        return (struct stat_spread){.state = STAT_NOT_ASKED};
    return bit & missing ? (struct stat_spread){.state = STAT_UNAVAILABLE} : spread;
}

struct stat_spread stat_whole_of(const struct stat_runs *stat, enum stat_whole figure)
{
    stat_values values = {0};

    vec_each (run, &stat->runs) {
        double all[STAT_WHOLES] = {wall_ns(run), (double)run->cpu_ns, (double)run->peak_bytes};
        if (run->mode == STAT_PLAIN && (figure != STAT_PEAK_BYTES || run->peak_bytes))
            vec_push(&values, all[figure]);
    }
    return stat_spread_take(&values);
}
