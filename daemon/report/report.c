/* Sums a model up, one section after another. */
#include "daemon/report/report.h"

#include "daemon/export/thinned.h"

static const struct report_section *const sections[] = {
    &report_deadlocks, &report_processes, &report_process_tree, &report_critical_path,
    &report_threads,   &report_focus,     &report_scripts,      &report_functions,
    &report_sleeps,    &report_waits,     &report_locks,        &report_zones,
    &report_memory,    &report_heap,      &report_triggers,     &report_quality,
};

json_t *report_json_new(const struct model *model, struct symbolizer *symbolizer, size_t top)
{
    struct task_index tasks;
    struct report_input input = {model, names_new(model, symbolizer), top, &tasks};
    /* The report's totals of zones and locks are whole, whatever markers were dropped. */
    char *thinned =
        model->grain_ns > model->quality.interval_ns ? export_thinned_new(model, NULL) : NULL;
    json_t *report = json_pack(
        "{ss ss sb sf sf sf so ss?}", "id", model->meta.id, "name", model->meta.name, "live",
        model->meta.live, "from_ms", model_ms(model->from_ns), "to_ms", model_ms(model->to_ns),
        "duration_ms", model_ms(model->to_ns - model->from_ns), "speed",
        report_speed_new(speeds_during(&model->speeds, 0, model->to_ns)), "thinned", thinned);

    task_index_build(&tasks, model);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        sections[i]->add(report, &input);
    free(thinned);
    task_index_free(&tasks);
    names_free(input.names);
    return report;
}

void report_print(json_t *report, size_t top, FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        sections[i]->print(report, top, out);
}

struct report_rankings report_rankings_new(void)
{
    struct report_rankings rankings = {0};

    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (sections[i]->list_rankings)
            sections[i]->list_rankings(&rankings);
    return rankings;
}
