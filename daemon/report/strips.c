/* Each thread's states over time, small enough for a page to draw. */
#include "daemon/report/strips.h"

#include <math.h>

#include "daemon/model/tally.h"
#include "daemon/report/threads.h"

enum {
    NINTHS = 9,
    PROGRAMS_MAX = 64,
};

/* Times, in columns' widths. */
struct column {
    double states[WIRE_STATE_COUNT];
    double waits[WAIT_KIND_COUNT]; /* of its Idle time */
};

static void spread(struct column *columns, size_t count, const struct model *model,
                   const struct model_thread *thread)
{
    double per_ns = (double)count / (double)(model->to_ns - model->from_ns);

    vec_each (slice, &thread->slices) {
        double from = (double)(slice->start_ns - model->from_ns) * per_ns;
        double to = from + (double)slice->duration_ns * per_ns;
        for (size_t i = (size_t)from; i < count && (double)i < to; i++) {
            double share = fmin(to, (double)i + 1) - fmax(from, (double)i);
            columns[i].states[slice->state] += share;
            columns[i].waits[slice->wait] += slice->state == WIRE_STATE_IDLE ? share : 0;
        }
    }
}

/* The kind that has most of its Idle time, as a letter. */
static char wait_letter(const struct column *column)
{
    enum wait_kind most = WAIT_UNKNOWN;

    _Static_assert(WAIT_KIND_COUNT <= 26, "each kind has a letter");
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        most = column->waits[kind] > column->waits[most] ? kind : most;
    return (char)('a' + most);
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

/* Idle time only fills what the others leave, or sleepers would bury one thread's work. */
static void cap_idle(double *shares)
{
    double others = 0;

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        others += state == WIRE_STATE_IDLE ? 0 : shares[state];
    shares[WIRE_STATE_IDLE] = fmin(shares[WIRE_STATE_IDLE], fmax(1 - others, 0));
}

/* Adds `strip` and `waits`, of these threads together. */
static json_t *with_strip(json_t *lane, const struct model *model,
                          const struct report_thread *threads, size_t thread_count, size_t count)
{
    struct column *columns = memory_new(count * sizeof *columns);
    double carries[WIRE_STATE_COUNT] = {0};
    char *digits = memory_new(count * WIRE_STATE_COUNT + 1), *letters = memory_new(count + 1);

    for (size_t i = 0; i < thread_count; i++)
        spread(columns, count, model, threads[i].thread);
    for (size_t i = 0; i < count; i++) {
        if (thread_count > 1)
            cap_idle(columns[i].states);
        write_column(digits + i * WIRE_STATE_COUNT, columns[i].states, carries);
        letters[i] = wait_letter(&columns[i]);
    }
    json_object_update_new(lane, json_pack("{ss ss}", "strip", digits, "waits", letters));
    free(columns);
    free(digits);
    free(letters);
    return lane;
}

/* All the processes of one name. */
static json_t *program_new(const struct model *model, const struct report_thread_list *threads,
                           uint32_t name, size_t columns)
{
    struct report_thread_list own = {0};
    json_int_t processes = 0;

    vec_each (thread, threads) {
        if (thread->process->name != name)
            continue;
        vec_push(&own, *thread);
        processes += thread->thread == thread->process->threads.items;
    }
    json_t *program = json_pack("{ss sI sI}", "name", model_text(model, name), "process_count",
                                processes, "thread_count", (json_int_t)own.count);
    with_strip(program, model, own.items, own.count, columns);
    vec_free(&own);
    return program;
}

static void add_programs(json_t *strips, const struct model *model,
                         const struct report_thread_list *threads, size_t columns)
{
    struct tally names = {0};
    json_t *list = json_array();

    vec_each (each, threads)
        tally_add(&names, each->process->name,
                  each->thread->state_ns[WIRE_STATE_USER] +
                      each->thread->state_ns[WIRE_STATE_KERNEL]);
    json_object_set_new(strips, "program_count", json_integer((json_int_t)names.count));
    tally_rank(&names, PROGRAMS_MAX);
    vec_each (name, &names)
        json_array_append_new(list, program_new(model, threads, (uint32_t)name->key, columns));
    json_object_set_new(strips, "programs", list);
    tally_free(&names);
}

json_t *report_strips_new(const struct model *model, size_t columns, size_t max_threads)
{
    struct report_thread_list threads = report_thread_list_new(model);
    json_t *list = json_array(), *states = json_array(), *kinds = json_array();

    columns = MAX(MIN(columns, REPORT_STRIP_COLUMNS_MAX), 1);
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        json_array_append_new(states, json_string(model_state_name(state)));
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        json_array_append_new(kinds, json_string(wait_kind_name(kind)));
    for (size_t i = 0; i < MIN(threads.count, max_threads); i++) {
        const struct report_thread *each = &threads.items[i];
        json_t *thread = report_thread_new(model, each);
        json_object_set_new(thread, "title", json_string(model_text(model, each->process->title)));
        json_array_append_new(list, with_strip(thread, model, each, 1, columns));
    }
    json_t *strips =
        json_pack("{sf sf sI so so sI so}", "from_ms", model_ms(model->from_ns), "to_ms",
                  model_ms(model->to_ns), "columns", (json_int_t)columns, "states", states,
                  "wait_kinds", kinds, "thread_count", (json_int_t)threads.count, "threads", list);
    add_programs(strips, model, &threads, columns);
    vec_free(&threads);
    return strips;
}
