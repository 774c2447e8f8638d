/* Collects each process's memory, CPU and named counters, within a bound on memory. */
#include "daemon/model/tracks.h"

#include <math.h>
#include <string.h>

enum {
    POINTS_MAX = 200000
};

/* NULL past the limit on named ones. */
static struct series *series_of(struct tracks *tracks, uint32_t pid, enum model_track_kind kind,
                                uint32_t name)
{
    uint64_t key = (uint64_t)pid << 32 | (uint32_t)(kind + name);
    uint64_t place = map_get(&tracks->series_of, key);
    if (!place && kind == MODEL_TRACK_NAMED && ++tracks->named > TRACKS_NAMED_MAX)
        return NULL;
    if (!place) {
        texts_pin(tracks->texts, name);
        vec_push(&tracks->series,
                 (struct series){.pid = pid, .track = {.kind = kind, .name = name}, .stride = 1});
        map_put(&tracks->series_of, key, place = tracks->series.count);
    }
    return &tracks->series.items[place - 1];
}

/* Drops every second point of the longer series, but never a last one. */
static void halve(struct tracks *tracks)
{
    uint64_t average = tracks->kept / tracks->series.count;

    vec_each (series, &tracks->series) {
        size_t count = series->track.points.count, kept = 0;
        if (count < average / 2)
            continue;
        for (size_t i = 0; i < count; i++)
            if (i % 2 == 0 || i == count - 1)
                series->track.points.items[kept++] = series->track.points.items[i];
        series->track.points.count = kept;
        series->last_is_extra |= count % 2 == 0;
        series->stride *= 2;
        tracks->kept -= count - kept;
    }
}

static void add_point(struct tracks *tracks, struct series *series, struct model_point point)
{
    tracks->seen++;
    if (series->last_is_extra) {
        *vec_last(&series->track.points) = point;
    } else {
        vec_push(&series->track.points, point);
        tracks->kept++;
    }
    series->last_is_extra = series->seen++ % series->stride != 0;
    if (tracks->kept > POINTS_MAX + 4 * tracks->series.count)
        halve(tracks);
}

static void add_level(struct tracks *tracks, struct series *series, const struct store_event *event,
                      double level)
{
    struct window window = tracks->window;

    if (event->time_ns >= window.from_ns)
        add_point(tracks, series, (struct model_point){event->time_ns - window.origin_ns, level});
    else if (event->time_ns >= series->earlier.time_ns)
        series->earlier = (struct model_point){event->time_ns, level};
}

/* A record has the CPU time since the one before. Only what lies in the window counts. */
static double cpu_level(struct window window, const struct series *cpu,
                        const struct store_event *event)
{
    double used_ns = (double)event->values[STORE_USAGE_CPU_US] * 1000;

    if (event->time_ns < window.from_ns)
        return 0;
    if (cpu->track.points.count)
        return vec_last(&cpu->track.points)->level + used_ns;
    if (!cpu->earlier.time_ns)
        return 0;
    return round(used_ns * (double)(event->time_ns - window.from_ns) /
                 (double)(event->time_ns - cpu->earlier.time_ns));
}

static void add_usage(struct tracks *tracks, const struct store_event *event)
{
    double resident = (double)event->values[STORE_USAGE_RESIDENT_KIB] * 1024;
    add_level(tracks, series_of(tracks, event->pid, MODEL_TRACK_MEMORY, 0), event, resident);

    struct series *cpu = series_of(tracks, event->pid, MODEL_TRACK_CPU, 0);
    add_level(tracks, cpu, event, cpu_level(tracks->window, cpu, event));
}

void tracks_add(struct tracks *tracks, const struct store_event *event)
{
    double level;

    if (window_clip(tracks->window, event).outside)
        return;
    if (event->type == STORE_USAGE) {
        add_usage(tracks, event);
        return;
    }
    memcpy(&level, &event->values[STORE_COUNTER_LEVEL], sizeof level);
    if (!isfinite(level))
        return;
    struct series *series =
        series_of(tracks, event->pid, MODEL_TRACK_NAMED, event->texts[STORE_COUNTER_NAME]);
    if (series)
        add_level(tracks, series, event, level);
    else
        tracks->overflowed = true;
}

static int by_time(const void *left, const void *right)
{
    const struct model_point *a = left, *b = right;
    return MODEL_ORDER(a->time_ns, b->time_ns);
}

void tracks_finish(struct tracks *tracks)
{
    uint64_t from_ns = tracks->window.from_ns - tracks->window.origin_ns;

    vec_each (series, &tracks->series) {
        if (series->earlier.time_ns)
            vec_push(&series->track.points, (struct model_point){from_ns, series->earlier.level});
        vec_sort(&series->track.points, by_time);
    }
}

void tracks_free(struct tracks *tracks)
{
    vec_each (series, &tracks->series)
        vec_free(&series->track.points);
    vec_free(&tracks->series);
    map_free(&tracks->series_of);
}
