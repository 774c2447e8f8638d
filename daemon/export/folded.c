/* Writes folded stacks: a line for each thread name, state and stack, with its count of samples. */
#include "daemon/base/text.h"
#include "daemon/export/job.h"
#include "daemon/model/names.h"
#include "daemon/model/rounding.h"

/* A name must not hold the format's separators, nor drive a terminal. */
static char *field_new(const char *name)
{
    char *field = text_printable_new(name);
    for (char *at = field; (at = strchr(at, ';'));)
        *at = ':';
    return field;
}

/* Time is counted in intervals, and anything else as it is. */
static void count_thread(struct tally *lines, struct names *names, const struct metric *metric,
                         const struct model_thread *thread)
{
    const struct model *model = names->model;
    bool is_time = metric->unit == &metric_nanoseconds;
    uint64_t count_per_step = is_time ? model->grain_ns / model->quality.interval_ns : 1;
    struct rounding rounding;

    rounding_begin(&rounding, metric, thread, is_time ? model->grain_ns : 1,
                   thread->tid + thread->reuse);
    metric_each (sample, metric, thread) {
        uint64_t steps = rounding_next(&rounding, sample.stack, sample.state, sample.value);
        if (steps)
            tally_add(lines,
                      tally_key(names_path_of(names, sample.stack), sample.state, thread->name),
                      steps * count_per_step);
    }
    rounding_end(&rounding);
}

/* The format has no place for remarks, but its readers pass over a line that ends in no count. */
static void write_warnings(struct output *output, const struct quality *quality)
{
    json_t *warnings = quality_warnings_new(quality), *warning;
    size_t i;

    json_array_foreach (warnings, i, warning) {
        char *text = field_new(json_string_value(warning));
        output_text(output, "# warning (");
        output_text(output, text);
        output_text(output, ")\n");
        free(text);
    }
    json_decref(warnings);
}

static void write_lines(struct output *output, const struct names *names, const struct tally *lines)
{
    char **fields = memory_resize(NULL, names->functions.count, sizeof *fields);
    VEC(uint32_t) functions = {0};

    for (size_t i = 0; i < names->functions.count; i++)
        fields[i] = field_new(names_function_name(names, (uint32_t)i));
    for (size_t i = 0; i < lines->count && output_advance(output, i, lines->count); i++) {
        const struct tally_entry *line = &lines->items[i];
        char *thread = field_new(model_text(names->model, tally_tag(line)));
        output_text(output, thread);
        output_text(output, ";");
        output_text(output, model_state_name(tally_state(line)));
        for (uint32_t path = tally_stack(line); path; path = names_path(names, path).parent)
            vec_push(&functions, names_path(names, path).function);
        while (functions.count) {
            output_text(output, ";");
            output_text(output, fields[functions.items[--functions.count]]);
        }
        output_text(output, " ");
        output_number(output, line->sum);
        output_text(output, "\n");
        free(thread);
    }
    for (size_t i = 0; i < names->functions.count; i++)
        free(fields[i]);
    free(fields);
    vec_free(&functions);
}

void folded_write(const struct export *export, struct output *output)
{
    const struct model *model = export->models.items[0];
    struct names *names = export_names_new(export, model);
    const struct metric *metric = export->options.metric ?: &metrics[METRIC_WALL];
    struct tally lines = {0};

    if (model->quality.damaged || model->quality.gap_ns)
        write_warnings(output, &model->quality);
    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            count_thread(&lines, names, metric, thread);
    tally_rank(&lines, SIZE_MAX);
    write_lines(output, names, &lines);
    tally_free(&lines);
    names_free(names);
}
