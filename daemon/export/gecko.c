/* Writes the Gecko format, with names inside or with addresses for a symbol server. */
#include <inttypes.h>

#include "daemon/export/view.h"
#include "daemon/export/view_choice.h"
#include "daemon/export/view_counters.h"
#include "daemon/export/view_heap.h"

#define MAIN_THREAD "GeckoMain"

struct gecko {
    struct view view;
    struct intern strings; /* of the thread that is being written */
    struct tally origins;  /* that the process's addresses lie in */
};

static void write_samples(struct view *view)
{
    struct output *output = view->output;
    bool cpu_time = view->model->meta.cpu_time;
    uint32_t number = 0;

    output_text(output, ",\"samples\":{\"schema\":{\"stack\":0,\"time\":1,");
    output_text(output, cpu_time ? "\"threadCPUDelta\":2,\"eventDelay\":3" : "\"eventDelay\":2");
    output_text(output, "},\"data\":[");
    for (size_t i = 0; i < view->rows.count; i++) {
        const struct row *row = &view->rows.items[i];
        if (!i || row->stack != row[-1].stack || row->state != row[-1].state ||
            row->wait != row[-1].wait)
            number = tree_row_stack(&view->tree, row);
        output_text(output, i ? ",[" : "[");
        output_index(output, number, "null");
        output_text(output, ",");
        output_ms(output, row->time_ns);
        if (cpu_time) {
            output_text(output, ",");
            output_number(output, row->cpu_ns);
        }
        output_text(output, "]");
    }
    output_text(output, "]}");
}

static void write_marker(struct gecko *gecko, const struct view_marker *marker, const char *tid)
{
    struct output *output = gecko->view.output;

    output_number(output, intern_add(&gecko->strings, marker->name));
    output_text(output, ",");
    output_ms(output, marker->start_ns);
    output_text(output, ",");
    output_ms(output, marker->phase == VIEW_INTERVAL ? marker->end_ns : 0);
    output_text(output, ",");
    output_number(output, marker->phase);
    output_text(output, ",");
    output_number(output, marker->category);
    output_text(output, ",{");
    view_markers_write_payload(&gecko->view.markers, marker, output);
    if (marker->source && marker->source->stack) {
        output_text(output, ",\"stack\":{\"tid\":");
        output_text(output, tid);
        output_text(output, ",\"samples\":{\"schema\":{\"stack\":0,\"time\":1},\"data\":[[");
        output_number(output, tree_marker_stack(&gecko->view.tree, marker->source->stack) - 1);
        output_text(output, ",");
        output_ms(output, marker->start_ns);
        output_text(output, "]]}}");
    }
    output_text(output, "}");
}

static void write_markers(struct gecko *gecko, const struct view_thread *shown)
{
    struct output *output = gecko->view.output;
    char tid[VIEW_TID_SIZE];

    view_tid_text(shown, tid);
    output_text(output, ",\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,"
                        "\"phase\":3,\"category\":4,\"data\":5},\"data\":[");
    for (size_t i = 0; i < gecko->view.markers.count; i++) {
        output_text(output, i ? ",[" : "[");
        write_marker(gecko, &gecko->view.markers.items[i], tid);
        output_text(output, "]");
    }
    if (shown->thread->heap.count)
        view_heap_write_markers(&gecko->view, shown,
                                intern_add(&gecko->strings, "Native allocation"),
                                gecko->view.markers.count);
    output_text(output, "]}");
}

/*
 * The viewer takes a frame's text apart by its shape, so each part must keep clear of the others.
 * It takes a file with no library for a script's, and passes over one that follows a library.
 */
static char *location_new(const char *name, const char *library, const char *file, uint32_t line,
                          bool is_native)
{
    const char *guard = strncmp(name, "0x", 2) == 0 ? " " : "";
    bool has_file = *file && !strstr(file, " (") && !strstr(name, " (in ");

    if (has_file && !(is_native && *library))
        return memory_printf("%s%s (%s:%u)", guard, name, file, line);
    if (!*library)
        return memory_printf("%s%s", guard, name);

    char *location = has_file
                         ? memory_printf("%s%s (in %s) (%s:%u)", guard, name, library, file, line)
                         : memory_printf("%s%s (in %s)", guard, name, library);
    char *start = location + strlen(guard) + strlen(name) + strlen(" (in ");
    for (char *at = start; at < start + strlen(library); at++)
        if (*at == '(' || *at == ')')
            *at = *at == '(' ? '[' : ']';
    return location;
}

static char *named_location_new(const struct view *view, const struct tree_frame *frame)
{
    const struct names *names = view->names;
    const struct names_function *function =
        &names->functions.items[tree_call(&view->tree, frame)->function];
    return location_new(names_text(names, function->name), names_text(names, function->library),
                        names_text(names, function->file), function->first_line,
                        names_binary(view->model, frame->frame) != NULL);
}

static char *address_location_new(struct gecko *gecko, const struct tree_frame *frame)
{
    const struct model *model = gecko->view.model;
    struct store_frame_row row = model->tables.frames.items[frame->frame];

    if (!names_binary(model, frame->frame)) {
        const char *library;
        struct symbolize_call call = names_plain(model, frame->frame, &library);
        return location_new(call.function, library, call.file ? call.file : "", call.first_line,
                            false);
    }
    tally_number(&gecko->origins, row.origin);
    /* The viewer takes one off all but a sample's leaf, as the log has done already. */
    return memory_printf("0x%" PRIx64,
                         export_base_address(row.origin) + (uint32_t)row.address + !frame->leaf);
}

/* 0 if it is unknown, or left to the symbol server. */
static uint32_t line_of(const struct view *view, const struct tree_frame *frame)
{
    const char *library;
    return view->names ? tree_call(&view->tree, frame)->line
                       : names_plain(view->model, frame->frame, &library).line;
}

static void write_tables(struct gecko *gecko)
{
    struct view *view = &gecko->view;
    struct output *output = view->output;

    output_text(output, ",\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
    for (size_t i = 0; i < view->tree.stacks.count; i++) {
        output_text(output, i ? ",[" : "[");
        output_index(output, view->tree.stacks.items[i].prefix, "null");
        output_text(output, ",");
        output_number(output, view->tree.stacks.items[i].frame);
        output_text(output, "]");
    }
    output_text(output, "]},\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
                        "\"innerWindowID\":2,\"implementation\":3,\"line\":4,\"column\":5,"
                        "\"category\":6,\"subcategory\":7},\"data\":[");
    for (size_t i = 0; i < view->tree.frames.count; i++) {
        const struct tree_frame *frame = &view->tree.frames.items[i];
        uint64_t line = line_of(view, frame);
        char *location =
            view->names ? named_location_new(view, frame) : address_location_new(gecko, frame);
        output_text(output, i ? ",[" : "[");
        output_number(output, intern_add(&gecko->strings, location));
        output_text(output, ",false,null,null,");
        output_index(output, line ? line + 1 : 0, "null");
        output_text(output, ",null,");
        output_number(output, frame->category);
        output_text(output, ",");
        output_number(output, frame->wait);
        output_text(output, "]");
        free(location);
    }
    output_text(output, "]},\"stringTable\":");
    output_strings(output, &gecko->strings);
}

static void write_thread(struct gecko *gecko, const struct view_thread *shown)
{
    struct view *view = &gecko->view;
    json_t *thread = view_thread_new(view, shown);

    /* That name, and no other, makes a thread its process's main one. */
    if (shown->main)
        json_object_set_new(thread, "name", json_string(MAIN_THREAD));
    else if (strcmp(json_string_value(json_object_get(thread, "name")), MAIN_THREAD) == 0)
        json_object_set_new(thread, "name", json_string(MAIN_THREAD " (thread)"));
    /* A main thread's label, where the process's name is not enough. */
    if (shown->main && shown->process->title != shown->process->name)
        json_object_set_new(thread, "eTLD+1",
                            json_string(model_text(view->model, shown->process->title)));
    /* This format cannot choose its tracks, but the viewer never hides a process of this type. */
    if (shown == view->threads.items && shown->quiet)
        json_object_set_new(thread, "processType", json_string("gpu"));
    output_text(view->output, shown->main ? "{" : ",{");
    output_members_take(view->output, thread);
    write_samples(view);
    write_markers(gecko, shown);
    write_tables(gecko);
    output_text(view->output, "}");
    tree_clear(&view->tree);
    intern_free(&gecko->strings);
}

static void write_counters(struct view *view, const struct model_process *process)
{
    struct output *output = view->output;
    struct view_counter rows = {0};
    size_t written = 0;

    vec_each (track, &process->tracks) {
        if (!view_counter_make(&rows, view->model, process, track))
            continue;
        output_text(output, written++ ? ",{" : "{");
        output_members_take(output, view_counter_new(track));
        output_text(output, ",\"samples\":{\"schema\":{\"time\":0,\"count\":1},\"data\":[");
        vec_each (row, &rows) {
            output_text(output, row == rows.items ? "[" : ",[");
            output_ms(output, row->time_ns);
            output_text(output, ",");
            output_real(output, row->level);
            output_text(output, "]");
        }
        output_text(output, "]}}");
    }
    vec_free(&rows);
}

static json_t *libs_new(struct gecko *gecko)
{
    json_t *libs = json_array();

    /* With no sums they rank by origin, and so by address. */
    tally_rank(&gecko->origins, SIZE_MAX);
    vec_each (entry, &gecko->origins) {
        uint32_t origin = (uint32_t)entry->key;
        json_t *lib = view_lib_new(&gecko->view, origin);
        json_object_update_new(
            lib, json_pack("{sI sI si}", "start", (json_int_t)export_base_address(origin), "end",
                           (json_int_t)export_base_address(origin + 1), "offset", 0));
        json_array_append_new(libs, lib);
    }
    tally_free(&gecko->origins);
    return libs;
}

static json_t *schemas_new(void)
{
    json_t *schemas = view_schemas_new();

    for (size_t i = 0; i < json_array_size(schemas); i++) {
        json_t *schema = json_array_get(schemas, i), *fields = json_object_get(schema, "fields");
        json_t *description = json_object_get(schema, "description");
        if (description)
            json_array_append_new(
                fields, json_pack("{ss sO}", "label", "Description", "value", description));
        json_object_set(schema, "data", fields);
        json_object_del(schema, "fields");
        json_object_del(schema, "description");
    }
    return schemas;
}

/* Every process counts its times from the recording's start, so all have one startTime. */
static json_t *meta_new(const struct view *view, const struct model_process *process)
{
    bool first = process == view->model->processes.items;
    json_t *meta =
        first ? view_meta_new(view)
              : json_pack("{si sf s[] s[]}", "version", VIEW_GECKO_VERSION, "startTime",
                          model_ms(view->model->meta.start_wall_ns), "categories", "markerSchema");

    json_object_set_new(meta, "shutdownTime", view_shutdown_new(process));
    if (first)
        json_object_update_new(meta, json_pack("{sb so si si si}", "presymbolicated",
                                               view->names != NULL, "markerSchema", schemas_new(),
                                               "debug", 0, "gcpoison", 0, "asyncstack", 0));
    /* With this unit and no such column the viewer rates all threads alike, and hides none. */
    if (first && !view->model->meta.cpu_time && view_needs_all_threads(view))
        json_object_set_new(json_object_get(meta, "sampleUnits"), "threadCPUDelta",
                            json_string("variable CPU cycles"));
    return meta;
}

/* Leaves its list of processes open. Returns the next process's first thread. */
static const struct view_thread *begin_process(struct gecko *gecko, const struct view_thread *shown)
{
    struct view *view = &gecko->view;
    struct output *output = view->output;
    const struct model_process *process = shown->process;

    output_text(output, "{\"meta\":");
    output_json_take(output, meta_new(view, process));
    output_text(output, ",\"threads\":[");
    for (; shown <= vec_last(&view->threads) && shown->process == process; shown++)
        if (view_enter(view, shown))
            write_thread(gecko, shown);
    output_text(output, "],\"counters\":[");
    write_counters(view, process);
    output_text(output, "],\"libs\":");
    output_json_take(output, libs_new(gecko));
    output_text(output, ",\"pausedRanges\":[],\"sources\":{\"schema\":{\"id\":0,\"filename\":1,"
                        "\"startLine\":2,\"startColumn\":3,\"sourceMapURL\":4},\"data\":[]},"
                        "\"processes\":[");
    return shown;
}

void gecko_write(const struct export *export, struct output *output)
{
    struct gecko gecko = {0};

    view_begin(&gecko.view, export, output, !export->options.addresses);
    /* The viewer drops grandchildren, so all other processes lie directly in the first. */
    const struct view_thread *shown = begin_process(&gecko, gecko.view.threads.items);
    for (size_t i = 0; shown <= vec_last(&gecko.view.threads); i++) {
        output_comma(output, i);
        shown = begin_process(&gecko, shown);
        output_text(output, "]}");
    }
    output_text(output, "]}\n");
    view_end(&gecko.view);
}
