/* Sums a model up as JSON. */
#include "daemon/export/job.h"
#include "daemon/report/section.h"

const char *const report_state_keys[WIRE_STATE_COUNT] = {"user", "kernel", "preempted", "lock",
                                                         "idle"};

static uint64_t cpu_ns(const struct model_thread *thread)
{
    return thread->state_ns[WIRE_STATE_USER] + thread->state_ns[WIRE_STATE_KERNEL];
}

static int most_cpu_first(const void *left, const void *right)
{
    const struct model_thread *a = ((const struct report_thread *)left)->thread;
    const struct model_thread *b = ((const struct report_thread *)right)->thread;
    return cpu_ns(a) != cpu_ns(b) ? MODEL_ORDER(cpu_ns(b), cpu_ns(a)) : MODEL_ORDER(a->tid, b->tid);
}

struct report_threads report_threads_new(const struct model *model)
{
    struct report_threads threads = {0};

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

static void add_threads(json_t *report, const struct model *model)
{
    struct report_threads threads = report_threads_new(model);
    uint64_t all_ns[WIRE_STATE_COUNT] = {0};
    json_t *list = json_array();

    vec_each (each, &threads) {
        const struct model_thread *thread = each->thread;
        json_t *json = report_thread_new(model, each);
        json_object_set_new(json, "wall_ms",
                            json_real(model_ms(thread->end_ns - thread->start_ns)));
        json_object_set_new(json, "states", states_new(thread->state_ns));
        json_array_append_new(list, json);
        for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
            all_ns[state] += thread->state_ns[state];
    }
    json_object_set_new(report, "states", states_new(all_ns));
    json_object_set_new(report, "threads", list);
    vec_free(&threads);
}

static json_t *processes_new(const struct model *model)
{
    json_t *list = json_array();

    vec_each (process, &model->processes) {
        char *ending = model_ending_new(process);
        json_array_append_new(list,
                              json_pack("{sI ss ss ss?}", "pid", (json_int_t)process->pid, "name",
                                        model_text(model, process->name), "command",
                                        model_text(model, process->command), "ending", ending));
        free(ending);
    }
    return list;
}

static json_t *zones_new(const struct model *model, size_t top)
{
    json_t *list = json_array();

    for (size_t i = 0; i < MIN(model->zones.count, top); i++) {
        const struct model_total *zone = &model->zones.items[i];
        json_array_append_new(
            list,
            json_pack("{ss ss sI sI sf sf sf sf}", "name", model_text(model, zone->name),
                      "category", model_text(model, zone->category), "count",
                      (json_int_t)zone->count, "open", (json_int_t)zone->open_count, "total_ms",
                      model_ms(zone->total_ns), "mean_ms", model_ms(zone->total_ns / zone->count),
                      "longest_ms", model_ms(zone->longest_ns), "longest_at_ms",
                      model_ms(zone->longest_start_ns)));
    }
    return list;
}

static void add_notes(json_t *report, const struct model *model)
{
    json_t *triggers = json_array(), *notes = json_array();

    vec_each (note, &model->notes) {
        const char *text = model_text(model, note->text);
        double at_ms = model_ms(note->start_ns);
        if (note->kind == MODEL_TRIGGER)
            json_array_append_new(triggers, json_pack("{sf ss}", "at_ms", at_ms, "reason", text));
        else
            json_array_append_new(notes, json_pack("{sf sf ss}", "at_ms", at_ms, "duration_ms",
                                                   model_ms(note->duration_ns), "text", text));
    }
    json_object_set_new(report, "triggers", triggers);
    json_object_set_new(report, "notes", notes);
}

json_t *report_json_new(const struct model *model, struct symbolizer *symbolizer, size_t top)
{
    struct names *names = names_new(model, symbolizer);
    /* The report's totals of zones and locks are whole, whatever markers were dropped. */
    char *thinned =
        model->grain_ns > model->quality.interval_ns ? export_thinned_new(model, NULL) : NULL;
    json_t *report =
        json_pack("{ss ss sb sf sf sf ss? so}", "id", model->meta.id, "name", model->meta.name,
                  "live", model->meta.live, "from_ms", model_ms(model->from_ns), "to_ms",
                  model_ms(model->to_ns), "duration_ms", model_ms(model->to_ns - model->from_ns),
                  "thinned", thinned, "processes", processes_new(model));

    add_threads(report, model);
    json_object_set_new(report, "functions", report_functions_new(names, top));
    json_object_set_new(report, "sleeps", report_sleeps_new(names, top));
    json_object_set_new(report, "locks", report_locks_new(names, top));
    json_object_set_new(report, "zones", zones_new(model, top));
    add_notes(report, model);
    json_object_set_new(report, "quality", quality_json_new(&model->quality));
    json_object_set_new(report, "warnings", quality_warnings_new(&model->quality));
    free(thinned);
    names_free(names);
    return report;
}
