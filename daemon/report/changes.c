/* Matches one list of several reports by name, so that it holds across rebuilds. */
#include "daemon/report/changes.h"

#include <math.h>
#include <string.h>

#include "daemon/model/window.h"
#include "daemon/report/threads.h"

/* Below this no time in a report is exact. */
#define LEAST_ERROR_MS 1
/* Code and data lie elsewhere in each run, which can cost a tiny function this part of it. */
#define LAYOUT_ERROR 0.003

const struct report_ranking changes_of_states = {
    .key = "states", .title = "All threads", .heading = "state", .amount = "total"};

struct run {
    size_t side, number;
    double whole;        /* of which shares are taken */
    double extent;       /* the same, but the duration where that is of all threads' time */
    double preempted_ms; /* of all threads */
};

static double state_ms(json_t *report, enum wire_state state)
{
    return report_number(json_object_get(report, "states"), report_state_keys[state]);
}

static json_t *states_new(json_t *report)
{
    json_t *list = json_array();
    for (int state = 0; state < WIRE_STATE_COUNT; state++) {
        double ms = state_ms(report, state);
        json_array_append_new(list,
                              json_pack("{ss sf sf}", "name", model_state_name(state), "total_ms",
                                        ms, "asleep_ms", model_state_is_running(state) ? 0 : ms));
    }
    return list;
}

static json_t *owner_of(const struct report_ranking *ranking, json_t *report)
{
    return ranking->metric ? json_object_get(report, ranking->owner ?: ranking->metric->ranking)
                           : report;
}

static struct run run_of(const struct report_ranking *ranking, json_t *report)
{
    const struct metric *metric = ranking->metric;
    struct run run = {.extent = report_number(report, "duration_ms"),
                      .preempted_ms = state_ms(report, WIRE_STATE_PREEMPTED)};

    for (int state = 0; state < WIRE_STATE_COUNT; state++)
        run.whole += state_ms(report, state);
    if (metric)
        run.whole = run.extent = report_number(
            owner_of(ranking, report),
            report_key(ranking->owner ? ranking->amount : metric->name, metric->unit).text);
    return run;
}

/* Wall time is judged without its preemption, and its sleeps may be for a preempted thread. */
static struct noise_run figure_of(const struct report_ranking *ranking, json_t *entry,
                                  const struct run *run)
{
    const struct metric_unit *unit = changes_unit(ranking);
    double amount = report_number(entry, report_key(ranking->amount, unit).text);

    if (ranking->metric)
        return (struct noise_run){
            .amount = amount,
            .variance = pow(report_number(entry, report_key(ranking->error, unit).text), 2)};
    double own_ms = report_number(entry, "preempted_ms");
    double asleep_ms =
        json_object_get(entry, "asleep_ms") ? report_number(entry, "asleep_ms") : amount;
    return (struct noise_run){.amount = amount - own_ms,
                              .slack = fmin(asleep_ms, fmax(run->preempted_ms - own_ms, 0))};
}

static void add_entry(struct changes *changes, const struct diff_input *input,
                      const struct report_ranking *ranking, json_t *entry, const struct run *run)
{
    size_t all =
        json_array_size(input->reports[DIFF_BEFORE]) + json_array_size(input->reports[DIFF_AFTER]);
    uint32_t number = intern_add(&changes->names, ranking->name_of ? ranking->name_of(entry)
                                                                   : report_text(entry, "name"));

    if (number == changes->list.count)
        vec_push(&changes->list,
                 (struct change){.name = changes->names.texts.items[number],
                                 .is_own = json_is_true(json_object_get(entry, "own")),
                                 .runs = memory_new(all * sizeof(struct noise_run))});
    struct change *change = &changes->list.items[number];
    struct noise_run figure = figure_of(ranking, entry, run), *sum = &change->runs[run->number];
    double part = report_number(entry, report_key(ranking->amount, changes_unit(ranking)).text) /
                  (double)json_array_size(input->reports[run->side]);
    double scale = input->by_share && run->whole > 0 ? 1 / run->whole : 1;

    change->amount[run->side] += part;
    change->share[run->side] += run->whole > 0 ? part / run->whole : 0;
    /* A share changes with the speed of all the other code too. */
    if (ranking->speed && !input->by_share && figure.amount > sum->amount)
        sum->speed = report_number(entry, ranking->speed);
    sum->amount += scale * figure.amount;
    sum->variance += scale * scale * figure.variance;
    sum->slack += scale * figure.slack;
}

/* Returns the run's extent, in the unit in which its figures are judged. */
static double add_run(struct changes *changes, const struct diff_input *input,
                      const struct report_ranking *ranking, json_t *report, struct run run)
{
    json_t *owner = owner_of(ranking, report);
    json_t *list =
        ranking->list ? json_incref(json_object_get(owner, ranking->list)) : states_new(report);

    for (size_t i = 0; i < json_array_size(list); i++)
        add_entry(changes, input, ranking, json_array_get(list, i), &run);
    json_decref(list);
    return input->by_share && run.whole > 0 ? run.extent / run.whole : run.extent;
}

static void judge(struct change *change, const struct diff_input *input, double extent,
                  double least)
{
    struct noise_runs before = {change->runs, json_array_size(input->reports[DIFF_BEFORE])};
    struct noise_runs after = {change->runs + before.count,
                               json_array_size(input->reports[DIFF_AFTER])};
    double from = noise_mean(before), to = noise_mean(after);

    for (size_t i = 0; i < before.count + after.count; i++)
        change->runs[i].variance += least * least;
    change->size = fabs(input->by_share ? change->share[DIFF_AFTER] - change->share[DIFF_BEFORE]
                                        : change->amount[DIFF_AFTER] - change->amount[DIFF_BEFORE]);
    if (to == from || extent <= 0)
        return;
    change->growth = from > 0 ? to / from - 1 : INFINITY;
    change->weight = fabs(to - from) / extent;
    change->beyond_noise = noise_judge(before, after, fmax(from, to) / extent);
}

static void find_moved(struct changes *changes)
{
    double gone = 0;
    vec_each (change, &changes->list)
        gone += change->amount[DIFF_AFTER] > 0 ? 0 : change->amount[DIFF_BEFORE];
    vec_each (change, &changes->list)
        change->is_moved = isinf(change->growth) && gone > change->amount[DIFF_AFTER] / 2;
}

static int greatest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->size != b->size ? MODEL_ORDER(b->size, a->size) : strcmp(a->name, b->name);
}

struct changes changes_new(const struct diff_input *input, const struct report_ranking *ranking)
{
    struct changes changes = {0};
    double extent = 0, least_whole = INFINITY;
    size_t count = 0, i;
    json_t *report;

    for (size_t side = 0; side < DIFF_SIDES; side++) {
        json_array_foreach (input->reports[side], i, report) {
            struct run run = run_of(ranking, report);
            run.side = side;
            run.number = count++;
            extent += add_run(&changes, input, ranking, report, run);
            least_whole = fmin(least_whole, fmax(run.whole, LEAST_ERROR_MS));
        }
    }
    double least = changes_unit(ranking) == &metric_nanoseconds ? LEAST_ERROR_MS : 0;
    extent /= (double)count;
    least = fmax(input->by_share ? least / least_whole : least,
                 ranking->speed && least ? LAYOUT_ERROR * extent : 0);
    vec_each (change, &changes.list)
        judge(change, input, extent, least);
    find_moved(&changes);
    vec_sort(&changes.list, greatest_first);
    return changes;
}

void changes_free(struct changes *changes)
{
    vec_each (change, &changes->list)
        free(change->runs);
    vec_free(&changes->list);
    intern_free(&changes->names);
}
