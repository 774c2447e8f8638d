/* How far a report can be trusted: the figures, notes, gaps and warnings. */
#include <math.h>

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
    json_array_foreach (json_object_get(report, "notes"), i, each) {
        if (i < top && report_number(each, "duration_ms") > 0)
            table_paragraph(out, 2, "gap of %s at %.3f s: %s", TIME(each, "duration_ms"),
                            report_number(each, "at_ms") / 1000, report_text(each, "text"));
        else if (i < top)
            table_paragraph(out, 2, "note: %s", report_text(each, "text"));
    }
    if (*report_text(report, "thinned"))
        table_paragraph(out, 2, "note: %s", report_text(report, "thinned"));
    json_array_foreach (json_object_get(report, "warnings"), i, each)
        table_paragraph(out, 2, "warning: %s", json_string_value(each));
    free(rate);
}

const struct report_section report_quality = {.add = add, .print = print};
