/* Where each thread's time went. */
#include "daemon/report/threads.h"

#include <string.h>

#include "daemon/report/section.h"
#include "daemon/report/table.h"

const char *const report_state_keys[WIRE_STATE_COUNT] = {"user", "kernel", "preempted", "lock",
                                                         "idle"};

static int most_cpu_first(const void *left, const void *right)
{
    const struct model_thread *a = ((const struct report_thread *)left)->thread;
    const struct model_thread *b = ((const struct report_thread *)right)->thread;
    return MODEL_ORDER(task_cpu_ns(b), task_cpu_ns(a)) ?: MODEL_ORDER(a->tid, b->tid);
}

struct report_thread_list report_thread_list_new(const struct model *model)
{
    struct report_thread_list threads = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            vec_push(&threads, (struct report_thread){process, thread});
    vec_sort(&threads, most_cpu_first);
    return threads;
}

json_t *report_thread_new(const struct model *model, const struct report_thread *thread)
{
    return json_pack("{sI sI ss ss}", "pid", (json_int_t)thread->process->pid, "tid",
                     (json_int_t)thread->thread->tid, "name",
                     model_text(model, thread->thread->name), "process",
                     model_text(model, thread->process->name));
}

static json_t *states_new(const uint64_t state_ns[WIRE_STATE_COUNT])
{
    json_t *states = json_object();
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        json_object_set_new(states, report_state_keys[state], json_real(model_ms(state_ns[state])));
    return states;
}

/* Under a focus, a thread's time is only what it spent there. */
static struct model_thread times_of(const struct model *model, const struct model_thread *thread)
{
    struct model_thread times = *thread;

    if (*model->filter.focus)
        times.start_ns = times.end_ns = 0;
    for (size_t state = 0; *model->filter.focus && state < WIRE_STATE_COUNT; state++)
        times.end_ns += thread->state_ns[state];
    return times;
}

static json_t *with_times(json_t *json, const struct model_thread *thread)
{
    json_object_set_new(json, "wall_ms", json_real(model_ms(thread->end_ns - thread->start_ns)));
    json_object_set_new(json, "states", states_new(thread->state_ns));
    return json;
}

static void add_times(struct model_thread *sum, const struct model_thread *thread)
{
    sum->end_ns += thread->end_ns - thread->start_ns;
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        sum->state_ns[state] += thread->state_ns[state];
}

static void add(json_t *report, const struct report_input *input)
{
    struct report_thread_list threads = report_thread_list_new(input->model);
    struct model_thread all = {0}, others = {0};
    json_t *list = json_array();

    vec_each (each, &threads) {
        struct model_thread times = times_of(input->model, each->thread);
        add_times(&all, &times);
        if (json_array_size(list) < MODEL_ROWS_MAX)
            json_array_append_new(list, with_times(report_thread_new(input->model, each), &times));
        else
            add_times(&others, &times);
    }
    if (threads.count > MODEL_ROWS_MAX)
        json_array_append_new(
            list, with_times(json_pack("{si si ss ss sI}", "pid", 0, "tid", 0, "name",
                                       STORE_LABEL_OTHER, "process", STORE_LABEL_OTHER, "count",
                                       (json_int_t)(threads.count - MODEL_ROWS_MAX)),
                             &others));
    json_object_set_new(report, "states", states_new(all.state_ns));
    json_object_set_new(report, "threads", list);
    vec_free(&threads);
}

static void add_states(struct table *table, json_t *states)
{
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        table_time(table, report_number(states, report_state_keys[state]));
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Threads, most CPU first", "lrrrrrrr",
                                     "thread|tid|wall|User|Kernel|Preempted|Lock|Idle");
    json_t *threads = json_object_get(report, "threads"), *thread;
    bool several = json_array_size(json_object_get(report, "processes")) > 1;
    size_t count = report_count(threads), i;
    double wall_ms = 0;

    json_array_foreach (threads, i, thread) {
        const char *name = report_text(thread, "name"), *process = report_text(thread, "process");
        wall_ms += report_number(thread, "wall_ms");
        if (i >= top)
            continue;
        if (several && strcmp(name, process) != 0)
            table_cell(&table, "%s in %s", name, process);
        else
            table_cell(&table, "%s", name);
        table_cell(&table, "%.0f", report_number(thread, "tid"));
        table_time(&table, report_number(thread, "wall_ms"));
        add_states(&table, json_object_get(thread, "states"));
    }
    if (count > 1) {
        table_cell(&table, "all %zu%s", count, count > top ? " (--top shows more)" : "");
        table_cell(&table, "%s", "");
        table_time(&table, wall_ms);
        add_states(&table, json_object_get(report, "states"));
    }
    table_end(&table, out);
}

const struct report_section report_threads = {.add = add, .print = print};
