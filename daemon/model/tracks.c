/* Collects each process's memory, CPU and named counters, within a bound on memory. */
#include <math.h>
#include <string.h>

#include "daemon/model/loader.h"

enum {
    POINTS_MAX = 200000
};

static struct series *series_of(struct loader *loader, uint32_t pid, enum model_track_kind kind,
                                uint32_t name)
{
    uint64_t key = (uint64_t)pid << 32 | (uint32_t)(kind + name);
    uint64_t place = map_get(&loader->series_of, key);
    if (!place) {
        vec_push(&loader->series,
                 (struct series){.pid = pid, .track = {.kind = kind, .name = name}, .stride = 1});
        map_put(&loader->series_of, key, place = loader->series.count);
    }
    return &loader->series.items[place - 1];
}

/* Drops every second point of the longer series, but never a last one. */
static void halve(struct loader *loader)
{
    struct model *model = loader->model;
    uint64_t average = model->points_kept / loader->series.count;

    vec_each (series, &loader->series) {
        size_t count = series->track.points.count, kept = 0;
        if (count < average / 2)
            continue;
        for (size_t i = 0; i < count; i++)
            if (i % 2 == 0 || i == count - 1)
                series->track.points.items[kept++] = series->track.points.items[i];
        series->track.points.count = kept;
        series->last_is_extra |= count % 2 == 0;
        series->stride *= 2;
        model->points_kept -= count - kept;
    }
}

static void add_point(struct loader *loader, struct series *series, struct model_point point)
{
    struct model *model = loader->model;

    model->points_seen++;
    if (series->last_is_extra) {
        *vec_last(&series->track.points) = point;
    } else {
        vec_push(&series->track.points, point);
        model->points_kept++;
    }
    series->last_is_extra = series->seen++ % series->stride != 0;
    if (model->points_kept > POINTS_MAX + 4 * loader->series.count)
        halve(loader);
}

static void add_usage(struct loader *loader, const struct store_event *event, uint64_t time_ns)
{
    double resident = (double)event->values[STORE_USAGE_RESIDENT_KIB] * 1024;
    add_point(loader, series_of(loader, event->pid, MODEL_TRACK_MEMORY, 0),
              (struct model_point){time_ns, resident});

    /* The first figure covers time before the window, so the track starts at nothing. */
    struct series *cpu = series_of(loader, event->pid, MODEL_TRACK_CPU, 0);
    double used_ns = (double)event->values[STORE_USAGE_CPU_US] * 1000;
    double level = cpu->track.points.count ? vec_last(&cpu->track.points)->level + used_ns : 0;
    add_point(loader, cpu, (struct model_point){time_ns, level});
}

void tracks_add(struct loader *loader, const struct store_event *event)
{
    struct clipped span = loader_clip(loader, event);
    struct model_point point = {.time_ns = span.start_ns};

    if (span.outside)
        return;
    if (event->type == STORE_USAGE) {
        add_usage(loader, event, span.start_ns);
        return;
    }
    memcpy(&point.level, &event->values[STORE_COUNTER_LEVEL], sizeof point.level);
    if (isfinite(point.level))
        add_point(
            loader,
            series_of(loader, event->pid, MODEL_TRACK_NAMED, event->texts[STORE_COUNTER_NAME]),
            point);
}

static int by_time(const void *left, const void *right)
{
    const struct model_point *a = left, *b = right;
    return MODEL_ORDER(a->time_ns, b->time_ns);
}

void tracks_finish(struct loader *loader)
{
    vec_each (series, &loader->series) {
        struct family *family = loader_family(loader, series->pid);
        struct model_process *owner = NULL;

        vec_sort(&series->track.points, by_time);
        vec_each (point, &series->track.points) {
            struct model_process *process = lives_process_at(family, point->time_ns + 1);
            if (!process || !process->threads.count)
                continue;
            if (process != owner)
                vec_push(&process->tracks, (struct model_track){.kind = series->track.kind,
                                                                .name = series->track.name});
            owner = process;
            vec_push(&vec_last(&process->tracks)->points, *point);
        }
    }
}
