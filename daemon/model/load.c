/* Replays a window of a recording, and hands each record to the part of the loader that wants it.
 */
#include <errno.h>
#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/model/loader.h"
#include "daemon/store/catalog.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16,
    NOTES_MAX = 10000,
};

struct clipped loader_clip(const struct loader *loader, const struct store_event *event)
{
    struct store_span window = loader->window;
    uint64_t start_ns = MIN(MAX(event->time_ns, window.from_ns), window.to_ns);
    uint64_t duration_ns =
        model_overlap_ns(event->time_ns, event->duration_ns, window.from_ns, window.to_ns);
    return (struct clipped){start_ns - loader->model->meta.start_ns, duration_ns,
                            event->duration_ns ? !duration_ns : start_ns != event->time_ns};
}

struct strand *loader_strand(struct loader *loader, const struct store_event *event)
{
    uint32_t tid = event->tid ? event->tid : event->pid;
    uint64_t key = (uint64_t)event->pid << 32 | tid;
    struct strand *strand = map_get_pointer(&loader->strand_of, key);
    if (!strand) {
        strand = *vec_push(&loader->strands, memory_new(sizeof *strand));
        strand->pid = event->pid;
        strand->thread.tid = tid;
        map_put_pointer(&loader->strand_of, key, strand);
    }
    return strand;
}

struct family *loader_family(struct loader *loader, uint32_t pid)
{
    struct family *family = map_get_pointer(&loader->family_of, pid);
    if (!family) {
        family = *vec_push(&loader->families, memory_new(sizeof *family));
        family->pid = pid;
        map_put_pointer(&loader->family_of, pid, family);
    }
    return family;
}

static void add_note(struct loader *loader, enum model_note_kind kind,
                     const struct store_event *event, uint32_t text)
{
    struct model *model = loader->model;
    struct clipped span = loader_clip(loader, event);

    if (event->type == STORE_NOTE && event->values[STORE_NOTE_WARNING] && text &&
        !map_get(&loader->warned, text)) {
        map_put(&loader->warned, text, 1);
        quality_add_warning(&model->quality, model_text(model, text));
    }
    if (kind == MODEL_NOTE ? map_get(&loader->noted, text) != 0 : span.outside)
        return;
    if (kind == MODEL_NOTE)
        map_put(&loader->noted, text, 1);
    if (kind == MODEL_GAP)
        model->quality.gap_ns += span.duration_ns;
    model->markers_seen++;
    if (model->notes.count < NOTES_MAX)
        vec_push(&model->notes, (struct model_note){span.start_ns, span.duration_ns, kind, text});
}

static void on_gap(void *context, struct store_span span, enum store_gap_cause cause)
{
    struct loader *loader = context;
    struct store_event gap = {.time_ns = span.from_ns, .duration_ns = span.to_ns - span.from_ns};
    add_note(loader, MODEL_GAP, &gap,
             intern_add(&loader->model->tables.strings, store_gap_text(cause)));
}

static void add_figures(struct model *model, const struct store_event *event)
{
    struct quality *quality = &model->quality;

    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        quality->figures[i] += event->values[i];
    quality->default_rate |= event->values[STORE_QUALITY_DEFAULT_RATE] != 0;
    quality_add_engine(quality, model_text(model, event->texts[STORE_QUALITY_ENGINE]));
}

static void add_content(struct loader *loader, const struct store_event *event)
{
    switch (event->type) {
    case STORE_PROCESS:
    case STORE_THREAD:
        lives_add(loader, event);
        break;
    case STORE_RUN:
    case STORE_ZONE:
    case STORE_INSTANT:
    case STORE_LOCK_WAIT:
        markers_add(loader, event);
        break;
    case STORE_USAGE:
    case STORE_COUNTER:
        tracks_add(loader, event);
        break;
    case STORE_LATE_NAME:
        if (event->texts[STORE_LATE_NAME_TEXT])
            map_put(&loader_family(loader, event->pid)->late_names,
                    event->values[STORE_LATE_NAME_ADDRESS], event->texts[STORE_LATE_NAME_TEXT]);
        break;
    case STORE_TRIGGER:
        add_note(loader, MODEL_TRIGGER, event, event->texts[STORE_TRIGGER_REASON]);
        break;
    default:
        break;
    }
}

static void add_with_texts(struct loader *loader, struct store_event event)
{
    messages_note(loader, &event);
    if (event.type == STORE_QUALITY)
        add_figures(loader->model, &event);
    else if (event.type == STORE_NOTE)
        add_note(loader, event.duration_ns ? MODEL_GAP : MODEL_NOTE, &event,
                 event.texts[STORE_NOTE_TEXT]);
    else if (!loader->figures_only)
        add_content(loader, &event);
    messages_sweep(loader);
}

static int on_event(void *context, const struct store_event *event)
{
    struct loader *loader = context;
    const struct model *model = loader->model;
    struct model_progress progress = loader->options.progress;

    if (event->type == STORE_SLICE)
        slices_add(loader, event);
    else
        add_with_texts(loader, *event);

    if (++loader->events % EVENTS_PER_PROGRESS || !progress.on_progress)
        return 0;
    struct clipped span = loader_clip(loader, event);
    return progress.on_progress(progress.context,
                                (double)(span.start_ns + span.duration_ns - model->from_ns) /
                                    (double)(model->to_ns - model->from_ns));
}

static int choose_window(struct loader *loader, struct store_span stored, struct error *error)
{
    struct model *model = loader->model;
    struct model_window asked = loader->options.window;
    uint64_t origin_ns = model->meta.start_ns;
    uint64_t first_ns = MAX(stored.from_ns, origin_ns) - origin_ns;
    uint64_t end_ns = MAX(MAX(stored.to_ns, model->meta.end_ns), origin_ns) - origin_ns;

    /* The log opens a moment after the recording starts; only a deleted head moves the start. */
    if (first_ns < CLOCK_SECOND)
        first_ns = 0;
    end_ns = MAX(end_ns, first_ns + 1);
    model->to_ns = asked.to_ns ? MIN(asked.to_ns, end_ns) : end_ns;
    model->from_ns = MAX(asked.from_ns, first_ns);
    model->from_ns = MAX(model->from_ns, MAX(asked.since_ns, origin_ns) - origin_ns);
    if (asked.last_ns && asked.last_ns < model->to_ns)
        model->from_ns = MAX(model->from_ns, model->to_ns - asked.last_ns);
    if (model->from_ns >= model->to_ns)
        return error_set(error, -ERANGE,
                         "the window is empty: recording %s runs from %s to %s; choose times "
                         "between those",
                         model->meta.id, units_duration_text(first_ns).text,
                         units_duration_text(end_ns).text);
    loader->window = (struct store_span){origin_ns + model->from_ns, origin_ns + model->to_ns};
    return 0;
}

static uint32_t label_stack(struct store_tables *tables, const char *label)
{
    struct store_origin_row origin = {STORE_FRAME_LABEL, intern_add(&tables->strings, label), 0};
    struct store_frame_row frame = {.origin = store_tables_add_origin(tables, origin)};
    return store_tables_add_stack(
        tables, (struct store_stack_row){.frame = store_tables_add_frame(tables, frame)});
}

static int replay(struct loader *loader, struct store_snapshot *snapshot, struct error *error)
{
    struct model *model = loader->model;
    struct store_visitor visitor = {.on_event = on_event, .on_gap = on_gap, .context = loader};

    int result = choose_window(loader, store_snapshot_span(snapshot), error);
    if (result)
        return result;
    model->grain_ns = model->meta.interval_ns ? model->meta.interval_ns : CLOCK_MS;
    model->quality.interval_ns = model->grain_ns;
    model->quality.duration_ns = model->to_ns - model->from_ns;
    store_tables_begin(&model->tables);
    loader->not_sampled_stack = label_stack(&model->tables, STORE_LABEL_NOT_SAMPLED);
    loader->lost_stack = label_stack(&model->tables, STORE_LABEL_LOST);

    result = store_replay(snapshot, loader->window, &model->tables, &visitor);
    if (result == -ECANCELED)
        return error_set(error, result, "stopped while reading recording %s", model->meta.id);
    if (result)
        return error_set(error, result, "cannot read recording %s: %s; check the data folder",
                         model->meta.id, strerror(-result));
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct model_note *a = left, *b = right;
    return MODEL_ORDER(a->start_ns, b->start_ns);
}

static void finish(struct loader *loader)
{
    slices_finish(loader);
    markers_finish(loader);
    lives_finish(loader);
    totals_finish(loader);
    vec_sort(&loader->model->notes, by_start);
    loader->model->markers_kept += loader->model->notes.count;
}

static void loader_free(struct loader *loader)
{
    vec_each (strand, &loader->strands) {
        markers_free(&(*strand)->thread);
        vec_free(&(*strand)->thread.slices);
        vec_free(&(*strand)->lives);
        vec_free(&(*strand)->sleeps);
        totals_free(&(*strand)->zones);
        totals_free(&(*strand)->locks);
        free(*strand);
    }
    vec_each (family, &loader->families) {
        vec_free(&(*family)->lives);
        vec_free(&(*family)->processes);
        map_free(&(*family)->late_names);
        free(*family);
    }
    vec_each (series, &loader->series)
        vec_free(&series->track.points);
    vec_free(&loader->strands);
    vec_free(&loader->families);
    vec_free(&loader->series);
    vec_free(&loader->groups);
    vec_free(&loader->text_uses);
    map_free(&loader->strand_of);
    map_free(&loader->family_of);
    map_free(&loader->series_of);
    map_free(&loader->group_of);
    map_free(&loader->noted);
    map_free(&loader->warned);
}

/* Frees the loader's own memory. On failure the model goes too. */
static int load(struct loader *loader, const char *data, const char *id, struct error *error)
{
    struct store_snapshot *snapshot = NULL;
    char *folder = store_recording_folder_new(data, id);

    loader->model = memory_new(sizeof *loader->model);
    int result = store_recording_load(data, id, &loader->model->meta, error);
    if (!result)
        result = store_snapshot_open(folder, &snapshot, error);
    if (!result)
        result = replay(loader, snapshot, error);
    if (!result && !loader->figures_only)
        finish(loader);

    store_snapshot_close(snapshot);
    free(folder);
    loader_free(loader);
    if (result) {
        model_free(loader->model);
        loader->model = NULL;
    }
    return result;
}

int model_load(const char *data, const char *id, const struct model_options *options,
               struct model **model, struct error *error)
{
    struct loader loader = {0};

    if (options)
        loader.options = *options;
    if (!loader.options.max_slices)
        loader.options.max_slices = MODEL_SLICES_DEFAULT;
    if (!loader.options.max_markers)
        loader.options.max_markers = MODEL_MARKERS_DEFAULT;
    int result = load(&loader, data, id, error);
    *model = loader.model;
    return result;
}

int model_load_quality(const char *data, const char *id, struct quality *quality,
                       struct error *error)
{
    struct loader loader = {.figures_only = true};

    int result = load(&loader, data, id, error);
    if (loader.model)
        *quality = loader.model->quality;
    model_free(loader.model);
    return result;
}
