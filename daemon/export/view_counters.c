/* A process's memory and CPU, as the viewer's counters. */
#include "daemon/export/view_counters.h"

#include <math.h>

#include "daemon/export/view_choice.h"

/* The viewer joins points by lines, so a step needs a point this much before it. */
#define STEP_NS 1000

/*
 * Memory holds its level until the next row. CPU is drawn as a rate, which holds from the last row
 * on. Returns how much of the change the step has taken.
 */
static double add_step(struct view_counter *rows, const struct model_track *track,
                       struct model_point change)
{
    uint64_t last_ns = vec_last(rows)->time_ns;
    struct model_point step = {change.time_ns - STEP_NS, 0};

    if (track->kind == MODEL_TRACK_CPU)
        step = (struct model_point){
            last_ns + STEP_NS, round(change.level * STEP_NS / (double)(change.time_ns - last_ns))};
    if (change.level != 0 || track->kind == MODEL_TRACK_CPU)
        vec_push(rows, step);
    return step.level;
}

bool view_counter_make(struct view_counter *rows, const struct model *model,
                       const struct model_process *process, const struct model_track *track)
{
    if (track->kind == MODEL_TRACK_NAMED || !view_shows_usage(model, process))
        return false;

    /* The viewer ignores the first row's change. */
    uint64_t first_ns = track->points.items[0].time_ns;
    double level = 0;
    rows->count = 0;
    vec_push(rows, (struct model_point){first_ns - MIN(first_ns, STEP_NS), 0});
    vec_each (point, &track->points) {
        if (point->time_ns > vec_last(rows)->time_ns + STEP_NS)
            level +=
                add_step(rows, track, (struct model_point){point->time_ns, point->level - level});
        vec_push(rows, (struct model_point){point->time_ns, point->level - level});
        level = point->level;
    }
    /* The viewer leaves out what lies at the very end of a profile. */
    if (track->kind != MODEL_TRACK_CPU && process->end_ns > vec_last(rows)->time_ns + STEP_NS)
        vec_push(rows, (struct model_point){process->end_ns - STEP_NS, 0});
    return true;
}

json_t *view_counter_new(const struct model_track *track)
{
    /* The viewer hides a counter with its own name for CPU time, "processCPU". */
    static const char *const words[][3] = {
        [MODEL_TRACK_MEMORY] = {"RSS", "Memory", "Resident memory"},
        [MODEL_TRACK_CPU] = {"CPU (ns)", "CPU", "CPU time of the process"},
        [MODEL_TRACK_HEAP] = {"Heap", "Memory", "Live heap, estimated from samples"},
    };
    return json_pack("{ss ss ss}", "name", words[track->kind][0], "category", words[track->kind][1],
                     "description", words[track->kind][2]);
}
