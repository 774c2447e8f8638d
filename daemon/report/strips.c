/* Each thread's states over time, small enough for a page to draw. */
#include "daemon/report/strips.h"

#include <math.h>

#include "daemon/report/threads.h"

enum {
    NINTHS = 9
};

/* shares has a row of states for each column, in columns' widths. */
static void spread(double (*shares)[WIRE_STATE_COUNT], size_t columns, const struct model *model,
                   const struct model_thread *thread)
{
    double per_ns = (double)columns / (double)(model->to_ns - model->from_ns);

    vec_each (slice, &thread->slices) {
        double from = (double)(slice->start_ns - model->from_ns) * per_ns;
        double to = from + (double)slice->duration_ns * per_ns;
        for (size_t i = (size_t)from; i < columns && (double)i < to; i++)
            shares[i][slice->state] += fmin(to, (double)i + 1) - fmax(from, (double)i);
    }
}

/* What rounding leaves over goes to the next column, so that a state that is always brief shows. */
static void write_column(char *digits, const double *shares, double *carries)
{
    double sum = 0;
    int given[WIRE_STATE_COUNT] = {0};

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        sum += shares[state];
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        carries[state] += NINTHS * shares[state] / fmax(sum, 1);
    for (long left = sum > 0 ? MAX(lround(NINTHS * fmin(sum, 1)), 1) : 0; left; left--) {
        size_t best = WIRE_STATE_COUNT;
        for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
            if (shares[state] > 0 && (best == WIRE_STATE_COUNT || carries[state] > carries[best]))
                best = state;
        given[best % WIRE_STATE_COUNT]++;
        carries[best % WIRE_STATE_COUNT]--;
    }
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++) {
        digits[state] = (char)('0' + given[state]);
        carries[state] = fmax(fmin(carries[state], 1), -1);
    }
}

static json_t *strip_new(const struct model *model, const struct model_thread *thread,
                         size_t columns)
{
    double(*shares)[WIRE_STATE_COUNT] = memory_new(columns * sizeof *shares);
    double carries[WIRE_STATE_COUNT] = {0};
    char *digits = memory_new(columns * WIRE_STATE_COUNT + 1);

    spread(shares, columns, model, thread);
    for (size_t i = 0; i < columns; i++)
        write_column(digits + i * WIRE_STATE_COUNT, shares[i], carries);
    json_t *strip = json_string(digits);
    free(shares);
    free(digits);
    return strip;
}

json_t *report_strips_new(const struct model *model, size_t columns, size_t max_threads)
{
    struct report_thread_list threads = report_thread_list_new(model);
    json_t *list = json_array(), *states = json_array();

    columns = MAX(MIN(columns, REPORT_STRIP_COLUMNS_MAX), 1);
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        json_array_append_new(states, json_string(model_state_name(state)));
    for (size_t i = 0; i < MIN(threads.count, max_threads); i++) {
        json_t *thread = report_thread_new(model, &threads.items[i]);
        json_object_set_new(thread, "strip", strip_new(model, threads.items[i].thread, columns));
        json_array_append_new(list, thread);
    }
    json_t *strips = json_pack("{sf sf sI so sI so}", "from_ms", model_ms(model->from_ns), "to_ms",
                               model_ms(model->to_ns), "columns", (json_int_t)columns, "states",
                               states, "thread_count", (json_int_t)threads.count, "threads", list);
    vec_free(&threads);
    return strips;
}
