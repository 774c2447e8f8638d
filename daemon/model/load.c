/* Replays a window of a recording, and hands each record to the module that collects its type. */
#include <errno.h>
#include <string.h>

#include "daemon/base/units.h"
#include "daemon/model/causes.h"
#include "daemon/model/figures.h"
#include "daemon/model/filter.h"
#include "daemon/model/heap/collector.h"
#include "daemon/model/late_names.h"
#include "daemon/model/pools.h"
#include "daemon/model/processes.h"
#include "daemon/model/totals.h"
#include "daemon/store/catalog.h"
#include "daemon/store/losses.h"

enum {
    EVENTS_PER_PROGRESS = 1 << 16
};

struct loader {
    struct model *model;
    struct model_options options;
    bool quality_only;
    struct window window;
    uint64_t events;

    struct texts texts;
    struct figures figures;
    struct notes notes;
    struct lives lives;
    struct causes causes;
    struct pools pools;
    struct slices slices;
    struct markers markers;
    struct totals zones, locks;
    struct tracks tracks;
    struct heap_collector heap;
    struct late_names late_names;
};

static void add_slice(struct loader *loader, struct store_event *event)
{
    if (event->values[STORE_SLICE_STATE] < WIRE_STATE_COUNT &&
        (event->open || window_clip(loader->window, event).duration_ns))
        slices_add(&loader->slices, lives_thread(&loader->lives, event), event);
}

static void add_marker(struct loader *loader, struct store_event *event)
{
    struct thread_id thread = lives_thread(&loader->lives, event);

    if (event->type == STORE_DEADLOCK)
        causes_classify(&loader->causes, event);
    else if (event->type == STORE_ZONE)
        totals_add(&loader->zones, thread, event);
    else if (event->type == STORE_LOCK_WAIT && !event->values[STORE_LOCK_UNCONTENDED])
        totals_add(&loader->locks, thread, event);
    markers_add(&loader->markers, thread, event);
}

static void add_content(struct loader *loader, struct store_event *event)
{
    if (loader->options.heap_only && store_marker_kind(event->type))
        return;
    switch (event->type) {
    case STORE_PROCESS:
    case STORE_THREAD:
        lives_add(&loader->lives, event);
        break;
    case STORE_SLICE:
    case STORE_HANDOVER:
        add_slice(loader, event);
        break;
    case STORE_USAGE:
    case STORE_COUNTER:
        tracks_add(&loader->tracks, event);
        break;
    case STORE_SPEED:
        speeds_add(&loader->model->speeds, loader->window, event);
        break;
    case STORE_HEAP:
    case STORE_HEAP_SITE:
        heap_collector_add(&loader->heap, &loader->model->tables, event);
        break;
    case STORE_LATE_NAME:
        late_names_add(&loader->late_names, event->pid, event->values[STORE_LATE_NAME_ADDRESS],
                       texts_pin(&loader->texts, event->texts[STORE_LATE_NAME_TEXT]));
        break;
    case STORE_TRIGGER:
        notes_add(&loader->notes, event);
        break;
    default:
        if (store_marker_kind(event->type) && !window_clip(loader->window, event).outside)
            add_marker(loader, event);
    }
}

static bool touches(struct window window, struct store_span span)
{
    return span.from_ns <= window.to_ns && span.to_ns >= window.from_ns;
}

/* The log is read a little beyond the window, for the quality figures. */
static bool concerns(struct window window, const struct store_event *event)
{
    return touches(window,
                   (struct store_span){event->time_ns, event->time_ns + event->duration_ns}) ||
           event->type == STORE_LATE_NAME || (event->type == STORE_NOTE && !event->duration_ns);
}

static void take(void *context, struct store_event *event)
{
    struct loader *loader = context;

    figures_add(&loader->figures, event);
    if (event->type == STORE_NOTE && concerns(loader->window, event))
        notes_add(&loader->notes, event);
    else if (!loader->quality_only && concerns(loader->window, event))
        add_content(loader, event);
}

/* A pooled sleep's marker keeps its own place, and gets no other sleep's stack. */
static void take_slice(struct loader *loader, struct store_event *slice)
{
    bool is_wanted = !loader->quality_only && concerns(loader->window, slice);
    bool is_catch = slice->type == STORE_SLICE && slice->values[STORE_SLICE_STANDS_FOR_NS];

    if (is_wanted || is_catch)
        causes_classify(&loader->causes, slice);
    if (!slice->stack)
        slice->stack = loader->figures.not_sampled_stack;
    if (is_catch)
        pools_add_catch(&loader->pools, slice);
    if (!pools_add_time(&loader->pools, slice))
        take(loader, slice);
    else if (is_wanted && !loader->options.heap_only &&
             slice->values[STORE_SLICE_KIND] == STORE_SLICE_SUSPENDED)
        add_marker(loader, slice);
}

static int on_event(void *context, const struct store_event *stored)
{
    struct loader *loader = context;
    struct model_progress progress = loader->options.progress;
    struct window window = loader->window;
    struct store_event event = *stored;

    texts_see(&loader->texts, &event);
    if (event.type == STORE_SLICE || event.type == STORE_HANDOVER)
        take_slice(loader, &event);
    else
        take(loader, &event);
    if (texts_sweep_is_due(&loader->texts)) {
        markers_mark_texts(&loader->markers, &loader->texts);
        totals_mark_texts(&loader->zones, &loader->texts);
        totals_mark_texts(&loader->locks, &loader->texts);
        texts_sweep(&loader->texts);
    }

    if (++loader->events % EVENTS_PER_PROGRESS || !progress.on_progress)
        return 0;
    struct clipped span = window_clip(window, &event);
    return progress.on_progress(
        progress.context, (double)(span.start_ns + span.duration_ns - loader->model->from_ns) /
                              (double)(window.to_ns - window.from_ns));
}

static void on_gap(void *context, struct store_span span, enum store_gap_cause cause)
{
    struct loader *loader = context;

    if (!touches(loader->window, span))
        return;
    notes_add_loss(&loader->notes, span, store_gap_text(cause), false);
    if (cause == STORE_GAP_DAMAGED)
        notes_add_loss(&loader->notes, (struct store_span){0},
                       "the stored log is damaged, and what could not be read is missing; check "
                       "the disk",
                       true);
}

/* Gives the window on the log's clock, and the same with no end where the recording has its own. */
static int choose_window(struct loader *loader, struct store_span stored, struct window *counted,
                         struct error *error)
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
    loader->window =
        (struct window){origin_ns, origin_ns + model->from_ns, origin_ns + model->to_ns};
    *counted = (struct window){.from_ns = model->from_ns > first_ns ? loader->window.from_ns : 0,
                               .to_ns = model->to_ns < end_ns ? loader->window.to_ns : UINT64_MAX};
    return 0;
}

static void begin(struct loader *loader, struct window counted, uint64_t first_ns)
{
    struct model *model = loader->model;
    struct store_tables *tables = &model->tables;
    struct window window = loader->window;
    struct texts *texts = &loader->texts;
    uint64_t interval_ns = model->meta.interval_ns ? model->meta.interval_ns : CLOCK_MS;

    model->quality.interval_ns = interval_ns;
    model->quality.duration_ns = model->to_ns - model->from_ns;
    tables->max_rows = loader->options.max_stacks;
    store_tables_begin(tables);
    *texts = (struct texts){.tables = tables};
    loader->figures = (struct figures){.quality = &model->quality,
                                       .tables = tables,
                                       .window = window,
                                       .counted = counted,
                                       .since_ns = first_ns};
    loader->figures.not_sampled_stack = store_tables_label(tables, 0, STORE_LABEL_NOT_SAMPLED);
    loader->pools = (struct pools){.on_slice = take, .context = loader};
    loader->notes = (struct notes){.model = model, .window = window, .texts = texts};
    loader->lives = (struct lives){.window = window, .texts = texts};
    causes_begin(&loader->causes, model, texts);
    loader->markers = (struct markers){.window = window, .max_count = loader->options.max_markers};
    loader->slices = (struct slices){.window = window,
                                     .markers = &loader->markers,
                                     .model = model,
                                     .max_count = loader->options.max_slices,
                                     .interval_ns = interval_ns,
                                     .grain_ns = interval_ns};
    loader->zones = loader->locks =
        (struct totals){.lives = &loader->lives,
                        .other = texts_pin(texts, intern_add(&tables->strings, STORE_LABEL_OTHER))};
    loader->heap =
        (struct heap_collector){.window = window, .ends_blocks = loader->options.heap_only};
    loader->tracks = (struct tracks){.window = window, .texts = texts};
}

static void add_losses(struct loader *loader, const char *folder)
{
    struct store_losses losses = {0};

    store_losses_find(folder, &loader->model->meta, &losses);
    vec_each (loss, &losses) {
        struct store_span span = {loss->from_ns, MAX(loss->from_ns, loss->to_ns)};
        notes_add_loss(&loader->notes, span, loss->text, true);
        if (span.from_ns == span.to_ns || touches(loader->window, span))
            loader->model->quality.figures[STORE_QUALITY_SAMPLES_LOST] += loss->samples;
    }
    vec_free(&losses);
}

static int replay(struct loader *loader, struct store_snapshot *snapshot, struct error *error)
{
    struct model *model = loader->model;
    struct store_visitor visitor = {.on_event = on_event, .on_gap = on_gap, .context = loader};
    struct store_span stored = store_snapshot_span(snapshot);
    struct window counted;

    model->last_segment = store_snapshot_last(snapshot);
    int result = choose_window(loader, stored, &counted, error);
    if (result)
        return result;
    struct store_span read = {loader->window.from_ns -
                                  MIN(loader->window.from_ns, FIGURES_REACH_NS),
                              loader->window.to_ns + FIGURES_REACH_NS};
    begin(loader, counted, MAX(read.from_ns, stored.from_ns));
    result = store_replay(snapshot, read, &model->tables, &visitor);
    pools_flush(&loader->pools);
    if (result == -ECANCELED)
        return error_set(error, result, "stopped while reading recording %s", model->meta.id);
    if (result)
        return error_set(error, result, "cannot read recording %s: %s; check the data folder",
                         model->meta.id, strerror(-result));
    return 0;
}

static void warn_of_full_tables(const struct loader *loader)
{
    struct quality *quality = &loader->model->quality;

    if (loader->zones.overflowed)
        quality_add_warning(quality, "zones have too many names, so the shortest are summed as "
                                     "[other] and a row may lack some of its time; put what "
                                     "varies in the zone's message");
    if (loader->locks.overflowed)
        quality_add_warning(quality, "too many locks were waited for, so the briefest are summed "
                                     "as [other] and a row may lack some of its time; choose a "
                                     "shorter window");
    if (filter_narrows(&loader->model->filter) &&
        (loader->zones.merged_early || loader->locks.merged_early))
        quality_add_warning(quality,
                            "there are too many zones or locks to tell apart by thread, so "
                            "their totals ignore the filter; choose a shorter window");
    if (loader->causes.overflowed)
        quality_add_warning(quality, "threads waited for too many different things, so later "
                                     "waits have only a kind; choose a shorter window");
    if (loader->tracks.overflowed)
        quality_add_warning(quality, "counters have too many names, so the later ones are left "
                                     "out; use fewer, or choose a shorter window");
    if (loader->model->tables.overflowed)
        quality_add_warning(quality, "there are too many different stacks, so the later ones end "
                                     "at [other]; choose a shorter window");
}

static int finish(struct loader *loader, struct error *error)
{
    struct model *model = loader->model;

    slices_finish(&loader->slices);
    markers_finish(&loader->markers);
    tracks_finish(&loader->tracks);
    speeds_finish(&model->speeds);
    lives_join(&loader->lives, &loader->notes);
    processes_assemble(&loader->causes, &loader->lives, &loader->slices, &loader->markers,
                       &loader->tracks);
    heap_collector_finish(&loader->heap, model);
    vec_each (process, &model->processes)
        late_names_apply(&loader->late_names, &model->tables, process);
    int result = filter_apply(model, &loader->lives, loader->options.symbolizer, error);
    model->zones = totals_ranked_new(&loader->zones);
    model->locks = totals_ranked_new(&loader->locks);
    model->grain_ns = loader->slices.grain_ns;
    model->markers_seen += loader->markers.seen;
    model->markers_kept += loader->markers.kept;
    model->points_seen = loader->tracks.seen;
    model->points_kept = loader->tracks.kept;
    if (*model->filter.focus)
        filter_recount_locks(model);
    warn_of_full_tables(loader);
    return loader->options.may_be_empty ? 0 : result;
}

static void loader_free(struct loader *loader)
{
    texts_free(&loader->texts);
    figures_free(&loader->figures);
    notes_free(&loader->notes);
    lives_free(&loader->lives);
    causes_free(&loader->causes);
    slices_free(&loader->slices);
    markers_free(&loader->markers);
    totals_free(&loader->zones);
    totals_free(&loader->locks);
    tracks_free(&loader->tracks);
    heap_collector_free(&loader->heap);
    late_names_free(&loader->late_names);
}

/* Frees the loader's own memory. On failure the model goes too. */
static int load(struct loader *loader, const char *data, const char *id, struct error *error)
{
    struct store_snapshot *snapshot = NULL;
    char *folder = store_recording_folder_new(data, id);

    loader->model = memory_new(sizeof *loader->model);
    loader->model->folder = folder;
    loader->model->filter = loader->options.window.filter;
    int result = store_recording_load(data, id, &loader->model->meta, error);
    if (!result)
        result = store_snapshot_open(folder, &snapshot, error);
    if (!result)
        result = replay(loader, snapshot, error);
    if (!result) {
        add_losses(loader, folder);
        notes_finish(&loader->notes);
    }
    if (!result && !loader->quality_only)
        result = finish(loader, error);

    store_snapshot_close(snapshot);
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
    struct loader loader = {.quality_only = true};

    int result = load(&loader, data, id, error);
    if (loader.model)
        *quality = loader.model->quality;
    model_free(loader.model);
    return result;
}
