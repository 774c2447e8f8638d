/* What the viewer's two formats have in common, markers apart. */
#include "daemon/export/view.h"

#include "daemon/base/embedded.h"
#include "daemon/export/view_choice.h"
#include "daemon/symbol_api/symbol_api.h"

static const struct model_thread no_thread;

static void list_threads(struct view *view, const struct model_process *process)
{
    if (!process->threads.count || process->threads.items[0].tid != process->pid)
        vec_push(&view->threads,
                 (struct view_thread){.process = process, .thread = &no_thread, .main = true});
    vec_each (thread, &process->threads) {
        bool main = thread == process->threads.items && thread->tid == process->pid;
        vec_push(&view->threads,
                 (struct view_thread){.process = process, .thread = thread, .main = main});
    }
}

void view_begin(struct view *view, const struct export *export, struct output *output, bool named)
{
    struct model *model = export->models.items[0];

    *view = (struct view){.export = export, .model = model, .output = output};
    if (named) {
        colors_add_frames(&view->colors, model);
        view->names = export_names_new(export, model);
        colors_choose(&view->colors, view->names);
    }
    view->tree = (struct tree){.model = model, .names = view->names, .colors = &view->colors};
    view_markers_begin(&view->markers, model);
    vec_each (process, &model->processes)
        list_threads(view, process);
    view_choose_threads(view);
}

void view_end(struct view *view)
{
    view_markers_end(&view->markers);
    vec_free(&view->rows);
    vec_free(&view->threads);
    tree_clear(&view->tree);
    colors_free(&view->colors);
    names_free(view->names);
}

bool view_enter(struct view *view, const struct view_thread *shown)
{
    if (!output_advance(view->output, (size_t)(shown - view->threads.items), view->threads.count))
        return false;
    rows_make(&view->rows, &view->export->plan, shown->thread);
    view_markers_list(&view->markers, shown->thread);
    if (shown == view->threads.items)
        view_markers_add_recording(&view->markers, view->export->thinned);
    if (shown->main) {
        view_markers_add_ending(&view->markers, shown->process);
        view_markers_add_levels(&view->markers, shown->process);
    }
    return true;
}

/* Returns its subcategories. */
static json_t *add_category(json_t *categories, const char *name, const char *color)
{
    json_t *subcategories = json_pack("[s]", "Other");
    json_array_append_new(categories, json_pack("{ss ss so}", "name", name, "color", color,
                                                "subcategories", subcategories));
    return subcategories;
}

static json_t *categories_new(const struct view *view)
{
    static const char *const state_colors[WIRE_STATE_COUNT] = {"blue", "orange", "yellow", "red",
                                                               "transparent"};
    json_t *categories = json_array();

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++) {
        json_t *kinds = add_category(categories, model_state_name(state), state_colors[state]);
        for (enum wait_kind kind = 1; model_state_is_asleep(state) && kind < WAIT_KIND_COUNT;
             kind++)
            json_array_append_new(kinds, json_string(wait_kind_name(kind)));
    }
    add_category(categories, "Other", "grey");
    add_category(categories, "Thread", "green");
    /* The marker chart puts its categories in the order of the alphabet. */
    add_category(categories, "All processes", "brown");
    add_category(categories, "All zones", "purple");
    add_category(categories, "Zone", "purple");
    vec_each (entry, &view->markers.zone_categories)
        add_category(categories, model_text(view->model, (uint32_t)entry->key), "purple");
    return categories;
}

json_t *view_meta_new(const struct view *view)
{
    const struct model *model = view->model;
    json_t *own = json_pack(
        "{ss so so ss?}", "id", model->meta.id, "quality", quality_json_new(&model->quality),
        "warnings", quality_warnings_new(&model->quality), "thinned", view->export->thinned);

    return json_pack(
        "{si so sf sf sf sf si si so s{ss ss ss} so}", "version", VIEW_GECKO_VERSION, "product",
        view_title_new(view), "startTime", model_ms(model->meta.start_wall_ns),
        "profilingStartTime", model_ms(model->from_ns - model->from_ns % 1000), "profilingEndTime",
        model_ms(model->to_ns), "interval", model_ms(view->export->plan.interval_ns), "stackwalk",
        1, "processType", 0, "categories", categories_new(view), "sampleUnits", "time", "ms",
        "eventDelay", "ms", "threadCPUDelta", "ns", "profd", own);
}

/* The viewer tells processes and threads apart by their ids alone. */
static json_t *id_new(uint32_t id, uint32_t reuse)
{
    return reuse ? json_sprintf("%u.%u", id, reuse) : json_integer(id);
}

static json_t *tid_new(const struct view_thread *shown)
{
    if (shown->thread == &no_thread)
        return json_sprintf("process %u.%u", shown->process->pid, shown->process->reuse);
    return id_new(shown->thread->tid, shown->thread->reuse);
}

void view_tid_text(const struct view_thread *shown, char text[VIEW_TID_SIZE])
{
    json_t *tid = tid_new(shown);
    text[json_dumpb(tid, text, VIEW_TID_SIZE - 1, JSON_ENCODE_ANY)] = 0;
    json_decref(tid);
}

json_t *view_shutdown_new(const struct model_process *process)
{
    return process->ending ? json_real(model_ms(process->end_ns)) : json_null();
}

json_t *view_thread_new(const struct view *view, const struct view_thread *shown)
{
    const struct model_thread *thread = shown->thread;
    const char *process = model_text(view->model, shown->process->name);
    uint64_t start_ns = thread == &no_thread ? shown->process->start_ns : thread->start_ns;

    return json_pack("{ss ss ss so so sf so}", "name",
                     thread != &no_thread ? model_text(view->model, thread->name) : process,
                     "processName", process, "processType", "default", "pid",
                     id_new(shown->process->pid, shown->process->reuse), "tid", tid_new(shown),
                     "registerTime", model_ms(start_ns), "unregisterTime",
                     thread->exited ? json_real(model_ms(thread->end_ns)) : json_null());
}

json_t *view_lib_new(const struct view *view, uint32_t origin)
{
    const struct store_origin_row *binary = &view->model->tables.origins.items[origin];
    const char *path = model_text(view->model, binary->name);
    const char *id = model_text(view->model, binary->id), *name = symbolize_library_name(path);
    char breakpad_id[BINARY_ID_SIZE];

    symbol_api_breakpad_id(id, breakpad_id);
    return json_pack("{ss ss ss ss ss ss ss}", "arch", "", "name", name, "path", path, "debugName",
                     name, "debugPath", path, "breakpadId", breakpad_id, "codeId", id);
}

json_t *view_schemas_new(void)
{
    return json_loadb(embedded_markers->bytes, embedded_markers->size, 0, NULL);
}
