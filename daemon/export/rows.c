/* Lays a thread's slices out as the viewer's rows, within a budget. */
#include "daemon/export/rows.h"

#include "daemon/base/clock.h"
#include "daemon/model/rounding.h"

enum {
    LATE_INTERVALS = 8, /* rows that would be later than this after their slice close up */
    GAP_INTERVALS = 16, /* a hole is a gap if it is longer than this, and than GAP_NS */
    WEIGHTED_SLEEP_ROWS = 100,
};
#define GAP_NS (50 * CLOCK_MS)

/* Evenly spaced rows under one stack. */
struct streak {
    uint64_t start_ns, end_ns, count;
    uint32_t stack;
    uint8_t state, wait;
};

struct layout {
    const struct rows_plan *plan;
    struct rows *rows; /* NULL to count them only */
    struct streak streak;
    uint64_t count;
    bool folded;
};

static void emit(struct layout *layout, uint64_t time_ns, uint64_t weight, struct streak streak)
{
    time_ns = MIN(time_ns, layout->plan->end_ns - 1);
    vec_push(layout->rows, (struct row){time_ns - time_ns % 1000, weight, 0, streak.stack,
                                        streak.state, streak.wait});
}

/* Folding keeps a sleep's first and last rows, so that no neighbour is drawn over it. */
static void end_streak(struct layout *layout)
{
    const struct rows_plan *plan = layout->plan;
    struct streak streak = layout->streak;
    bool foldable =
        plan->weighted ? model_state_is_asleep(streak.state) : streak.state == WIRE_STATE_IDLE;
    uint64_t count = streak.count;

    if (foldable && plan->sleep_rows && count > plan->sleep_rows) {
        count = plan->sleep_rows;
        layout->folded = true;
    }
    layout->count += count;
    layout->streak.count = 0;
    if (!layout->rows || !count)
        return;

    double step_ns = (double)(streak.end_ns - streak.start_ns) / (double)streak.count;
    for (uint64_t i = 1, at = 0, next; i <= count; i++, at = next) {
        next = count == streak.count ? i
               : i == count          ? streak.count
                                     : i * (streak.count - 1) / (count - 1);
        emit(layout, streak.start_ns + (uint64_t)((double)at * step_ns), next - at, streak);
    }
}

static void place(struct layout *layout, const struct model_slice *slice, uint64_t count)
{
    struct streak *streak = &layout->streak;
    uint64_t interval_ns = layout->plan->interval_ns, length_ns = count * interval_ns;
    uint64_t start_ns = MAX(streak->end_ns, slice->start_ns);
    uint64_t due_ns =
        MIN(slice->start_ns + length_ns + LATE_INTERVALS * interval_ns, layout->plan->end_ns);
    uint64_t end_ns = MAX(MIN(start_ns + length_ns, due_ns), start_ns + length_ns / 4);

    if (!streak->count || slice->stack != streak->stack || slice->state != streak->state ||
        slice->wait != streak->wait || start_ns > streak->end_ns + interval_ns / 2) {
        end_streak(layout);
        *streak = (struct streak){.start_ns = start_ns,
                                  .stack = slice->stack,
                                  .state = slice->state,
                                  .wait = slice->wait};
    }
    streak->end_ns = end_ns;
    streak->count += count;
}

/* Without a row at each edge, the viewer would stretch the last stack over a gap. */
static void mark_gap(struct layout *layout, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t last_ns = to_ns - layout->plan->interval_ns;

    from_ns = MAX(from_ns, layout->streak.end_ns);
    if (from_ns >= last_ns)
        return;
    end_streak(layout);
    layout->count += 2;
    if (layout->rows) {
        emit(layout, from_ns, 0, (struct streak){.state = WIRE_STATE_IDLE});
        emit(layout, last_ns, 0, (struct streak){.state = WIRE_STATE_IDLE});
    }
}

static void lay_out(struct layout *layout, const struct model_thread *thread)
{
    uint64_t interval_ns = layout->plan->interval_ns, covered_ns = 0;
    uint64_t gap_ns = MAX(GAP_INTERVALS * interval_ns, GAP_NS);
    struct rounding rounding;

    layout->streak = (struct streak){0};
    rounding_begin(&rounding, &metrics[METRIC_WALL], thread, interval_ns,
                   thread->tid + thread->reuse);
    vec_each (slice, &thread->slices) {
        uint64_t count = rounding_next(&rounding, slice->stack, slice->state, slice->duration_ns);
        if (covered_ns && slice->start_ns > covered_ns + gap_ns)
            mark_gap(layout, covered_ns, slice->start_ns);
        covered_ns = MAX(covered_ns, slice->start_ns + slice->duration_ns);
        if (count)
            place(layout, slice, count);
    }
    end_streak(layout);
    rounding_end(&rounding);
}

/*
 * Each running row stands for an interval, so they share the thread's CPU time evenly. The viewer
 * passes over the first row's.
 */
static void share_cpu(struct rows *rows, const struct model_thread *thread)
{
    uint64_t left_ns = 0;
    size_t running = 0;

    vec_each (slice, &thread->slices)
        left_ns += model_state_is_running(slice->state) ? slice->duration_ns : 0;
    vec_each (row, rows)
        running += model_state_is_running(row->state);
    vec_each (row, rows) {
        if (!model_state_is_running(row->state) || !running)
            continue;
        row->cpu_ns = row == rows->items && running > 1 ? 0 : left_ns / running;
        left_ns -= row->cpu_ns;
        running--;
    }
    /* What is left is of a thread that ran too little to have a running row. */
    if (rows->count)
        vec_last(rows)->cpu_ns += left_ns;
}

void rows_make(struct rows *rows, const struct rows_plan *plan, const struct model_thread *thread)
{
    struct layout layout = {.plan = plan, .rows = rows};

    rows->count = 0;
    lay_out(&layout, thread);
    share_cpu(rows, thread);
}

static uint64_t count_rows(const struct model *model, struct rows_plan *plan)
{
    struct layout layout = {.plan = plan};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            lay_out(&layout, thread);
    plan->folded = layout.folded;
    return layout.count;
}

struct rows_plan rows_plan(const struct model *model, size_t budget, bool weighted)
{
    static const uint64_t sleep_rows[] = {1000, WEIGHTED_SLEEP_ROWS, 10, 2};
    struct rows_plan plan = {.interval_ns = model->grain_ns,
                             .sleep_rows = weighted ? WEIGHTED_SLEEP_ROWS : 0,
                             .weighted = weighted,
                             .end_ns = model->to_ns};
    uint64_t count = count_rows(model, &plan);

    for (size_t i = 0; i < COUNT_OF(sleep_rows) && count > budget; i++) {
        if (plan.sleep_rows && sleep_rows[i] >= plan.sleep_rows)
            continue;
        plan.sleep_rows = sleep_rows[i];
        count = count_rows(model, &plan);
    }
    while (count > budget && plan.interval_ns < model->to_ns * 1024) {
        plan.interval_ns *= MIN((count + budget - 1) / budget, 1024);
        count = count_rows(model, &plan);
    }
    return plan;
}
