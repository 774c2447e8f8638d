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

static void count_thread(struct tally *lines, struct names *names,
                         const struct model_thread *thread)
{
    const struct model *model = names->model;
    uint64_t samples_per_grain = model->grain_ns / model->quality.interval_ns;
    struct rounding rounding;

    rounding_begin(&rounding, &thread->slices, model->grain_ns, thread->tid + thread->reuse);
    vec_each (slice, &thread->slices) {
        uint64_t grains = rounding_next(&rounding, slice);
        if (grains)
            tally_add(lines,
                      tally_key(names_path_of(names, slice->stack), slice->state, thread->name),
                      grains * samples_per_grain);
    }
    rounding_end(&rounding);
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
    struct names *names = names_new(model, export->options.symbolizer);
    struct tally lines = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            count_thread(&lines, names, thread);
    tally_rank(&lines, SIZE_MAX);
    write_lines(output, names, &lines);
    tally_free(&lines);
    names_free(names);
}
