/* How far a report can be trusted: the figures, notes, gaps and warnings. */
#include <math.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/model/name_notes.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

#define TIME(object, key) table_time_text(report_number(object, key)).text

static void add_notes_on_names(json_t *notes, const struct report_input *input)
{
    json_t *texts = json_array(), *text;
    size_t i;

    name_notes_add(texts, input->names, &metrics[METRIC_CPU]);
    name_notes_add(texts, input->names, &metrics[METRIC_WALL]);
    json_array_foreach (texts, i, text)
        json_array_append_new(notes,
                              json_pack("{sf sf sO}", "at_ms", model_ms(input->model->from_ns),
                                        "duration_ms", 0.0, "text", text));
    json_decref(texts);
}

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    json_t *notes = json_array();

    add_notes_on_names(notes, input);
    vec_each (note, &model->notes)
        if (note->kind != MODEL_TRIGGER)
            json_array_append_new(notes, json_pack("{sf sf ss}", "at_ms", model_ms(note->start_ns),
                                                   "duration_ms", model_ms(note->duration_ns),
                                                   "text", model_text(model, note->text)));
    json_object_set_new(report, "notes", notes);
    json_object_set_new(report, "damaged", json_boolean(model->quality.damaged));
    json_object_set_new(report, "quality", quality_json_new(&model->quality));
    json_object_set_new(report, "warnings", quality_warnings_new(&model->quality));
}

/* A rate is reached only by threads that run. */
static char *rate_new(json_t *quality)
{
    double reached_hz = report_number(quality, "rate_reached_hz"),
           asked_hz = report_number(quality, "rate_asked_hz");

    if (reached_hz > 0)
        return memory_printf("%.0f of %.0f Hz", reached_hz, asked_hz);
    return memory_printf("%.0f Hz, %s", asked_hz,
                         report_number(quality, "accounted_cpu_ms") > 0
                             ? "but no thread was caught running"
                             : "and no thread ran");
}

/* A warning's text may have been cut short. */
static bool is_warning(json_t *report, const char *text)
{
    size_t length = text_length_within(text, QUALITY_WARNING_SIZE - 1), i;
    json_t *warning;

    json_array_foreach (json_object_get(report, "warnings"), i, warning)
        if (json_string_length(warning) == length &&
            memcmp(json_string_value(warning), text, length) == 0)
            return true;
    return false;
}

static void print_notes(json_t *report, size_t top, FILE *out)
{
    size_t shown = 0, i;
    json_t *note;

    json_array_foreach (json_object_get(report, "notes"), i, note) {
        const char *text = report_text(note, "text");
        bool is_gap = report_number(note, "duration_ms") > 0;

        if ((!is_gap && is_warning(report, text)) || shown++ >= top)
            continue;
        if (is_gap)
            table_paragraph(out, 2, "gap of %s at %.3f s: %s", TIME(note, "duration_ms"),
                            report_number(note, "at_ms") / 1000, text);
        else
            table_paragraph(out, 2, "note: %s", text);
    }
    if (shown > top)
        table_paragraph(out, 2, "%zu more notes and gaps; --top shows more", shown - top);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *quality = json_object_get(report, "quality"), *each;
    char *rate = rate_new(quality);
    size_t i;

    fputs("\nQuality\n", out);
    table_paragraph(out, 2,
                    "%s engine at %s; %.0f samples, %.0f lost; %.0f stacks cut; %.0f zones lost",
                    report_text(quality, "engine"), rate, report_number(quality, "samples"),
                    report_number(quality, "samples_lost"), report_number(quality, "stacks_cut"),
                    report_number(quality, "zones_lost"));
    table_paragraph(out, 2,
                    "CPU: %s sampled, %s accounted for, %s by the threads' clocks; profd used %s",
                    TIME(quality, "sampled_cpu_ms"), TIME(quality, "accounted_cpu_ms"),
                    TIME(quality, "true_cpu_ms"), TIME(quality, "own_cpu_ms"));
    table_paragraph(out, 2, "explained, with a whole stack: %.0f%% of CPU time, %.0f%% of waiting",
                    floor(100 * report_number(quality, "cpu_explained")),
                    floor(100 * report_number(quality, "wait_explained")));
    print_notes(report, top, out);
    if (*report_text(report, "thinned"))
        table_paragraph(out, 2, "note: %s", report_text(report, "thinned"));
    json_array_foreach (json_object_get(report, "warnings"), i, each)
        table_paragraph(out, 2, "warning: %s", json_string_value(each));
    free(rate);
}

const struct report_section report_quality = {.add = add, .print = print};
