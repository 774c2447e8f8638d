/* Writes the viewer's processed format: its meta, threads and counters. */
#include "daemon/export/processed.h"

#include "daemon/export/view_counters.h"
#include "daemon/export/view_heap.h"

enum {
    PROCESSED_VERSION = 70
};

static json_t *entry_new(const char *label, const char *format, json_t *value)
{
    return json_pack("{ss ss sO}", "label", label, "format", format, "value", value);
}

/* The viewer's info panel shows what the QUALITY marker's schema names. */
static json_t *extra_new(json_t *schemas, json_t *own)
{
    json_t *entries = json_array(), *quality = json_object_get(own, "quality");
    json_t *warnings = json_object_get(own, "warnings"), *thinned = json_object_get(own, "thinned");
    json_t *schema, *field;
    size_t i, j;

    json_array_foreach (schemas, i, schema) {
        if (strcmp(json_string_value(json_object_get(schema, "name")), "QUALITY") != 0)
            continue;
        json_array_foreach (json_object_get(schema, "fields"), j, field) {
            const char *key = "", *label = "", *format = "";
            json_unpack(field, "{ss ss ss}", "key", &key, "label", &label, "format", &format);
            json_array_append_new(entries, entry_new(label, format, json_object_get(quality, key)));
        }
    }
    if (json_array_size(warnings))
        json_array_append_new(entries, entry_new("Warnings", "list", warnings));
    if (json_is_string(thinned))
        json_array_append_new(entries, entry_new("Thinned", "string", thinned));
    return json_pack("[{ss so}]", "label", "Quality", "entries", entries);
}

static json_t *first_screen_new(const struct view *view)
{
    json_t *visible = json_array(), *selected = json_array();

    vec_each (shown, &view->threads) {
        if (shown->visible)
            json_array_append_new(visible, json_integer(shown - view->threads.items));
        if (shown->selected)
            json_array_append_new(selected, json_integer(shown - view->threads.items));
    }
    return json_pack("{so so sb}", "initialVisibleThreads", visible, "initialSelectedThreads",
                     selected, "keepProfileThreadOrder", true);
}

static json_t *meta_new(const struct view *view)
{
    const struct model *model = view->model;
    uint32_t command = model->processes.items[0].command;
    json_t *meta = view_meta_new(view), *schemas = view_schemas_new();
    json_t *extra = extra_new(schemas, json_object_get(meta, "profd"));

    json_object_update_new(
        meta,
        json_pack("{si sb sb sb sb so so ss* s{s[] s[] s[] si}}", "preprocessedProfileVersion",
                  PROCESSED_VERSION, "symbolicated", true, "debug", false, "usesOnlyOneStackType",
                  true, "sourceCodeIsNotOnSearchfox", true, "markerSchema", schemas, "extra", extra,
                  "arguments", command ? model_text(model, command) : NULL, "extensions", "id",
                  "name", "baseURL", "length", 0));
    json_object_update_new(meta, first_screen_new(view));
    return meta;
}

static void write_samples(struct view *view)
{
    struct output *output = view->output;
    const struct row *rows = view->rows.items;
    size_t count = view->rows.count;

    output_text(output, ",\"samples\":{\"weightType\":\"samples\",");
    processed_column(output, "stack", count,
                     output_index(output, tree_row_stack(&view->tree, &rows[i]), "null"));
    processed_column(output, "timeDeltas", count,
                     output_ms(output, rows[i].time_ns - (i ? rows[i - 1].time_ns : 0)));
    processed_column(output, "weight", count, output_number(output, rows[i].weight));
    if (view->model->meta.cpu_time)
        processed_column(output, "threadCPUDelta", count, output_number(output, rows[i].cpu_ns));
    processed_end_table(output, count);
}

static void write_payload(struct view *view, const struct view_marker *marker, const char *tid)
{
    struct output *output = view->output;

    output_text(output, "{");
    view_markers_write_payload(&view->markers, marker, output);
    if (marker->source && marker->source->stack) {
        output_text(output, ",\"cause\":{\"tid\":");
        output_text(output, tid);
        output_text(output, ",\"time\":");
        output_ms(output, marker->start_ns);
        output_text(output, ",\"stack\":");
        output_number(output, tree_marker_stack(&view->tree, marker->source->stack) - 1);
        output_text(output, "}");
    }
    output_text(output, "}");
}

static void write_markers(struct view *view, const struct view_thread *shown)
{
    struct output *output = view->output;
    const struct view_marker *markers = view->markers.items;
    size_t count = view->markers.count;
    char tid[VIEW_TID_SIZE];

    view_tid_text(shown, tid);
    output_text(output, ",\"markers\":{");
    processed_column(output, "name", count,
                     output_number(output, intern_add(&view->names->strings, markers[i].name)));
    processed_column(output, "startTime", count, output_ms(output, markers[i].start_ns));
    processed_column(output, "endTime", count,
                     output_ms(output, markers[i].phase == VIEW_INTERVAL ? markers[i].end_ns : 0));
    processed_column(output, "phase", count, output_number(output, markers[i].phase));
    processed_column(output, "category", count, output_number(output, markers[i].category));
    processed_column(output, "data", count, write_payload(view, &markers[i], tid));
    processed_end_table(output, count);
}

/* In this format a pid is text. */
static json_t *pid_new(const struct model_process *process)
{
    return process->reuse ? json_sprintf("%u.%u", process->pid, process->reuse)
                          : json_sprintf("%u", process->pid);
}

static void write_thread(struct view *view, const struct view_thread *shown)
{
    json_t *thread = view_thread_new(view, shown);

    json_object_update_new(
        thread, json_pack("{so sb sb sf so s[]}", "pid", pid_new(shown->process), "isMainThread",
                          shown->main, "showMarkersInTimeline", true, "processStartupTime",
                          model_ms(shown->process->start_ns), "processShutdownTime",
                          view_shutdown_new(shown->process), "pausedRanges"));
    if (shown->main && (!shown->thread->name || shown->thread->name == shown->process->name))
        json_object_set_new(thread, "name",
                            json_string(model_text(view->model, shown->process->title)));
    /* The viewer puts processes of the default type first, and then the busiest. */
    if (shown->process != view->model->processes.items)
        json_object_set_new(thread, "processType", json_string("utility"));
    output_text(view->output, shown == view->threads.items ? "{" : ",{");
    output_members_take(view->output, thread);
    write_samples(view);
    write_markers(view, shown);
    view_heap_write_table(view, shown);
    output_text(view->output, "}");
}

static json_t *display_new(const struct model_track *track)
{
    static const struct {
        const char *graph, *unit, *color, *label, *source, *meaning;
    } displays[] = {
        [MODEL_TRACK_MEMORY] = {"line-accumulated", "bytes", "orange", "Memory", "accumulated",
                                "Resident memory"},
        [MODEL_TRACK_CPU] = {"line-rate", "percent", "grey", "CPU", "rate", "CPU, of one core"},
        [MODEL_TRACK_HEAP] = {"line-accumulated", "bytes", "red", "Heap", "accumulated",
                              "Live heap"},
    };
    const __typeof__(*displays) *display = &displays[track->kind];

    return json_pack("{ss ss ss sn si ss s[{ss ss s{ss} ss}]}", "graphType", display->graph, "unit",
                     display->unit, "color", display->color, "markerSchemaLocation", "sortWeight",
                     20 + 10 * (int)track->kind, "label", display->label, "tooltipRows", "type",
                     "value", "source", display->source, "format", "unit", display->unit, "label",
                     display->meaning);
}

static void write_counter(struct view *view, const struct view_thread *shown,
                          const struct model_track *track, const struct view_counter *rows)
{
    struct output *output = view->output;
    json_t *counter = view_counter_new(track);
    bool is_cpu = track->kind == MODEL_TRACK_CPU;

    json_object_update_new(counter,
                           json_pack("{so sI so}", "pid", pid_new(shown->process),
                                     "mainThreadIndex", (json_int_t)(shown - view->threads.items),
                                     "display", display_new(track)));
    /* In milliseconds, its rate is a share of one core. */
    if (is_cpu)
        json_object_set_new(counter, "name", json_string("CPU (ms)"));
    output_text(output, "{");
    output_members_take(output, counter);
    output_text(output, ",\"samples\":{");
    processed_column(output, "time", rows->count, output_ms(output, rows->items[i].time_ns));
    processed_column(output, "count", rows->count,
                     output_real(output, rows->items[i].level / (is_cpu ? 1e6 : 1)));
    processed_end_table(output, rows->count);
    output_text(output, "}");
}

static void write_counters(struct view *view)
{
    struct view_counter rows = {0};
    size_t written = 0;

    vec_each (shown, &view->threads) {
        vec_each (track, &shown->process->tracks) {
            if (!shown->main || !view_counter_make(&rows, view->model, shown->process, track))
                continue;
            output_comma(view->output, written++);
            write_counter(view, shown, track, &rows);
        }
    }
    vec_free(&rows);
}

void processed_write(const struct export *export, struct output *output)
{
    struct view view;

    view_begin(&view, export, output, true);
    output_text(output, "{\"meta\":");
    output_json_take(output, meta_new(&view));
    output_text(output, ",\"pages\":[],\"threads\":[");
    vec_each (shown, &view.threads)
        if (view_enter(&view, shown))
            write_thread(&view, shown);
    output_text(output, "],\"counters\":[");
    write_counters(&view);
    output_text(output, "],");
    processed_write_tables(&view);
    output_text(output, "}\n");
    view_end(&view);
}
