/* Ranks a report's functions by each metric that asks for it. */
#include <math.h>

#include "daemon/model/roles.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

static const struct order {
    const char *list, *amount, *error, *speed, *diff_suffix, *words;
} orders[] = {
    {"by_self", "self", "self_error", "self_speed", "", "in themselves"},
    {"by_total", "total", "total_error", "total_speed", "_total", "with what they call"},
};

enum {
    SELF,
    TOTAL
};

struct cost {
    uint64_t values[COUNT_OF(orders)];
    double variances[COUNT_OF(orders)];
    double speed_sums[COUNT_OF(orders)];   /* weighted as the values are */
    uint64_t last_seen;                    /* the last run of equal samples whose stack had it */
    const struct tally_entry *counted_for; /* so that recursion counts once */
    bool does_work;                        /* as opposed to only starting a thread */
};

static void set_amount(json_t *object, const char *stem, const struct metric *metric,
                       uint64_t value)
{
    json_object_set_new(object, report_key(stem, metric->unit).text,
                        json_real((double)value / metric->unit->scale));
}

static bool has_speeds(const struct report_input *input, const struct metric *metric)
{
    return input->model->speeds.count && metric == &metrics[METRIC_CPU];
}

static json_t *list_new(const struct report_input *input, const struct metric *metric,
                        const struct cost *costs, size_t order)
{
    const struct names *names = input->names;
    struct tally ranking = {0};
    json_t *list = json_array();

    for (size_t i = 0; i < names->functions.count; i++)
        if (costs[i].values[order] && (order == SELF || costs[i].does_work))
            vec_push(&ranking, (struct tally_entry){i, costs[i].values[order]});
    tally_rank(&ranking, input->top);
    vec_each (entry, &ranking) {
        const struct names_function *function = &names->functions.items[entry->key];
        json_t *json = json_pack("{ss ss sb}", "name", names_text(names, function->name), "library",
                                 names_text(names, function->library), "own",
                                 role_of(names, (uint32_t)entry->key) == ROLE_OWN);
        for (size_t i = 0; i < COUNT_OF(orders); i++) {
            set_amount(json, orders[i].amount, metric, costs[entry->key].values[i]);
            set_amount(json, orders[i].error, metric,
                       (uint64_t)sqrt(costs[entry->key].variances[i]));
            if (has_speeds(input, metric) && costs[entry->key].values[i])
                json_object_set_new(json, orders[i].speed,
                                    report_speed_new(costs[entry->key].speed_sums[i] /
                                                     (double)costs[entry->key].values[i]));
        }
        json_array_append_new(list, json);
    }
    tally_free(&ranking);
    return list;
}

/*
 * An unbroken stretch of samples in a function may have been one sample longer or shorter, however
 * long it is. Where every stretch is one sample, that comes to the error of a Poisson count.
 * The pieces that one catch got are together one sample.
 */
static void add_variances(struct names *names, const struct metric *metric,
                          const struct model_thread *thread, struct cost *costs, uint64_t *clock)
{
    uint32_t previous = 0;

    ++*clock;
    metric_each (sample, metric, thread) {
        uint32_t leaf = names_path_of(names, sample.stack);
        double variance = (double)sample.value * (double)MAX(sample.value, sample.catch_value);
        /* Only time is sampled at a steady pace. */
        bool follows = previous && metric->states && !sample.catch_value;

        if (follows && leaf == previous)
            continue;
        ++*clock;
        if (!follows || names_path(names, leaf).function != names_path(names, previous).function)
            costs[names_path(names, leaf).function].variances[SELF] += variance;
        for (uint32_t path = leaf; path; path = names_path(names, path).parent) {
            struct cost *cost = &costs[names_path(names, path).function];
            cost->variances[TOTAL] += cost->last_seen + follows < *clock ? variance : 0;
            cost->last_seen = *clock;
        }
        previous = leaf;
    }
}

static void add_cost(struct cost *cost, size_t order, uint64_t value, double speed_sum)
{
    cost->values[order] += value;
    cost->speed_sums[order] += speed_sum;
}

static json_t *ranking_new(const struct report_input *input, const struct metric *metric)
{
    struct names *names = input->names;
    struct cost *costs = memory_new(names->functions.count * sizeof *costs);
    struct tally paths = {0};
    struct tally speed_sums = {0}; /* of the machine's speed, times microseconds */
    json_t *ranking = json_object();
    uint64_t whole = 0, clock = 0;

    vec_each (process, &input->model->processes) {
        vec_each (thread, &process->threads) {
            metric_each (sample, metric, thread) {
                uint32_t path = names_path_of(names, sample.stack);
                double speed = speeds_during(&input->model->speeds, sample.time_ns, 0);
                tally_add(&paths, path, sample.value);
                if (has_speeds(input, metric))
                    tally_add(&speed_sums, path, (uint64_t)(speed * (double)sample.value / 1000));
            }
            add_variances(names, metric, thread, costs, &clock);
        }
    }
    vec_each (entry, &paths) {
        double speed_sum =
            speed_sums.count ? 1000 * (double)tally_add(&speed_sums, entry->key, 0)->sum : 0;
        whole += entry->sum;
        add_cost(&costs[names_path(names, tally_stack(entry)).function], SELF, entry->sum,
                 speed_sum);
        for (uint32_t path = tally_stack(entry); path; path = names_path(names, path).parent) {
            struct cost *cost = &costs[names_path(names, path).function];
            if (cost->counted_for != entry)
                add_cost(cost, TOTAL, entry->sum, speed_sum);
            cost->counted_for = entry;
            cost->does_work = cost->does_work || !role_is_startup(names, path);
        }
    }
    set_amount(ranking, metric->name, metric, whole);
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        json_object_set_new(ranking, orders[i].list, list_new(input, metric, costs, i));
    tally_free(&paths);
    tally_free(&speed_sums);
    free(costs);
    return ranking;
}

static void add(json_t *report, const struct report_input *input)
{
    for (const struct metric *metric = metrics; metric->name; metric++)
        if (metric->ranking)
            json_object_set_new(report, metric->ranking, ranking_new(input, metric));
}

static void list_rankings(struct report_rankings *rankings)
{
    for (const struct metric *metric = metrics; metric->name; metric++) {
        for (size_t i = 0; metric->ranking && i < COUNT_OF(orders); i++) {
            struct report_ranking ranking = {.heading = "function",
                                             .metric = metric,
                                             .list = orders[i].list,
                                             .amount = orders[i].amount,
                                             .error = orders[i].error,
                                             .speed = orders[i].speed,
                                             .gates = true};
            snprintf(ranking.key, sizeof ranking.key, "%s%s", metric->ranking,
                     orders[i].diff_suffix);
            snprintf(ranking.title, sizeof ranking.title, "Functions, by %s %s", metric->words,
                     orders[i].words);
            vec_push(rankings, ranking);
        }
    }
}

static void print_ranking(json_t *report, const struct report_ranking *ranking, FILE *out)
{
    struct table table = table_begin(ranking->title, "rrrrfl", "self|%|total|%|function|library");
    const struct metric_unit *unit = ranking->metric->unit;
    json_t *functions = json_object_get(report, ranking->metric->ranking), *function;
    double whole = report_number(functions, report_key(ranking->metric->name, unit).text);
    size_t i;

    json_array_foreach (json_object_get(functions, ranking->list), i, function) {
        for (size_t order = 0; order < COUNT_OF(orders); order++) {
            double amount = report_number(function, report_key(orders[order].amount, unit).text);
            table_cell(&table, "%s", table_amount_text(unit, amount).text);
            table_share(&table, amount, whole);
        }
        table_cell(&table, "%s", report_text(function, "name"));
        table_cell(&table, "%s", report_text(function, "library"));
    }
    table_end(&table, out);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct report_rankings rankings = {0};

    (void)top;
    list_rankings(&rankings);
    vec_each (ranking, &rankings)
        print_ranking(report, ranking, out);
    vec_free(&rankings);
}

const struct report_section report_functions = {add, print, list_rankings};
