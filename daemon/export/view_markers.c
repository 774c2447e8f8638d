/* The markers of one thread, as the viewer has them. */
#include "daemon/export/view_markers.h"

#include "daemon/base/clock.h"
#include "daemon/export/payload.h"

/* What is open this near the end of the profile is left without an end. */
#define OPEN_NEAR_END_NS (50 * CLOCK_MS)

enum {
    ZONE_CATEGORIES_MAX = 64
};

static uint32_t zone_category(const struct model_marker *marker)
{
    return model_marker_kind(marker)->category == STORE_MARKER_OF_ZONE
               ? marker->texts[STORE_ZONE_CATEGORY]
               : 0;
}

void view_markers_begin(struct view_markers *markers, const struct model *model)
{
    *markers = (struct view_markers){.model = model};
    vec_each (process, model_all_processes(model))
        vec_each (thread, &process->threads)
            map_put(&markers->thread_names, thread->tid, thread->name);
    vec_each (process, &model->processes) {
        vec_each (thread, &process->threads) {
            vec_each (marker, &thread->markers)
                if (zone_category(marker) && markers->zone_categories.count < ZONE_CATEGORIES_MAX)
                    tally_number(&markers->zone_categories, zone_category(marker));
        }
    }
}

static void clear(struct view_markers *markers)
{
    vec_each (marker, markers)
        json_decref(marker->payload);
    markers->count = 0;
}

void view_markers_end(struct view_markers *markers)
{
    clear(markers);
    vec_free(markers);
    tally_free(&markers->zone_categories);
    map_free(&markers->thread_names);
}

static struct view_marker marker_of(const struct view_markers *markers,
                                    const struct model_marker *source)
{
    static const unsigned categories[] = {[STORE_MARKER_OF_THREAD] = VIEW_THREAD,
                                          [STORE_MARKER_OF_LOCK] = WIRE_STATE_LOCK,
                                          [STORE_MARKER_OF_ZONE] = VIEW_ZONE};
    const struct store_marker_kind *kind = model_marker_kind(source);
    uint64_t end_ns = source->start_ns + source->duration_ns;
    bool endless =
        kind->may_stay_open && source->open && end_ns + OPEN_NEAR_END_NS >= markers->model->to_ns;

    return (struct view_marker){
        .name = kind->title ? kind->title : model_text(markers->model, source->texts[0]),
        .start_ns = source->start_ns,
        .end_ns = end_ns,
        .phase = kind->instant ? VIEW_INSTANT
                 : endless     ? VIEW_BEGUN
                               : VIEW_INTERVAL,
        .category = categories[kind->category] +
                    (unsigned)map_get(&markers->zone_categories.places, zone_category(source)),
        .source = source,
    };
}

/* Whether a zone lies inside one of another name. */
static bool zones_nest(const struct model_thread *thread)
{
    const struct model_marker *outer = NULL;

    vec_each (zone, &thread->markers) {
        if (zone->type != STORE_ZONE)
            continue;
        if (!outer || zone->start_ns >= outer->start_ns + outer->duration_ns)
            outer = zone;
        else if (zone->texts[STORE_ZONE_NAME] != outer->texts[STORE_ZONE_NAME])
            return true;
    }
    return false;
}

/* The chart nests only markers of one name, and all else finds a zone by its own. So it has two. */
static void add_nested(struct view_markers *markers, const struct model_thread *thread)
{
    vec_each (zone, &thread->markers)
        if (zone->type == STORE_ZONE)
            vec_push(markers, (struct view_marker){"Nested Zones", zone->start_ns,
                                                   zone->start_ns + zone->duration_ns,
                                                   VIEW_INTERVAL, VIEW_NESTED, .nested = zone});
}

void view_markers_list(struct view_markers *markers, const struct model_thread *thread)
{
    clear(markers);
    vec_each (source, &thread->markers) {
        struct view_marker marker = marker_of(markers, source);
        vec_push(markers, marker);
    }
    if (zones_nest(thread))
        add_nested(markers, thread);
}

static void add_own(struct view_markers *markers, const char *name, uint64_t start_ns,
                    uint64_t duration_ns, json_t *payload)
{
    vec_push(markers, (struct view_marker){name, start_ns, start_ns + duration_ns,
                                           duration_ns ? VIEW_INTERVAL : VIEW_INSTANT, VIEW_OTHER,
                                           .payload = payload});
}

static json_t *note_new(const char *text)
{
    return json_pack("{ss ss}", "type", "NOTE", "text", text);
}

/* One chart of all processes, with as many rows as ran at once. */
static void add_processes(struct view_markers *markers)
{
    const struct model *model = markers->model;

    for (size_t i = 0; i < MIN(model->processes.count, MODEL_ROWS_MAX); i++) {
        const struct model_process *process = &model->processes.items[i];
        json_t *payload = json_pack(
            "{ss ss ss sI sI}", "type", "PROCESS", "title", model_text(model, process->title),
            "command", model_text(model, process->command), "pid", (json_int_t)process->pid,
            "parent", (json_int_t)process->parent_pid);
        vec_push(markers, (struct view_marker){"Process", process->start_ns, process->end_ns,
                                               VIEW_INTERVAL, VIEW_PROCESSES, .payload = payload});
    }
}

void view_markers_add_recording(struct view_markers *markers, const char *thinned)
{
    const struct model *model = markers->model;
    json_t *quality = quality_json_new(&model->quality);
    json_t *warnings = quality_warnings_new(&model->quality);

    json_object_set_new(quality, "type", json_string("QUALITY"));
    add_own(markers, "Recording Quality", model->from_ns, 0, quality);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        add_own(markers, "Warning", model->from_ns, model->to_ns - model->from_ns,
                note_new(json_string_value(json_array_get(warnings, i))));
    json_decref(warnings);
    if (thinned)
        add_own(markers, "Thinned", model->from_ns, model->to_ns - model->from_ns,
                note_new(thinned));

    vec_each (note, &model->notes) {
        const char *text = model_text(model, note->text);
        if (note->kind == MODEL_TRIGGER)
            add_own(markers, "Trigger", note->start_ns, note->duration_ns,
                    json_pack("{ss ss}", "type", "TRIGGER", "reason", text));
        else
            add_own(markers, note->kind == MODEL_GAP ? "Gap" : "Note", note->start_ns,
                    note->duration_ns, note_new(text));
    }
    if (model->processes.count > 1)
        add_processes(markers);
}

void view_markers_add_ending(struct view_markers *markers, const struct model_process *process)
{
    char *how = model_ending_new(process);
    if (!how)
        return;

    json_t *payload =
        json_pack("{ss so}", "type", "PROCESS_END", "text",
                  json_sprintf("%s %s", model_text(markers->model, process->name), how));
    if (process->ending == WIRE_ENDING_EXITED)
        json_object_set_new(payload, "status", json_integer(process->code));
    if (process->ending == WIRE_ENDING_SIGNALED)
        json_object_set_new(payload, "signal", json_integer(process->code));
    /* The viewer hides what lies at the very end of a profile. */
    uint64_t last_ns =
        markers->model->to_ns - MIN(markers->model->to_ns - markers->model->from_ns, 1000);
    add_own(markers, "Process Ended", MIN(process->end_ns, last_ns), 0, payload);
    free(how);
}

void view_markers_add_levels(struct view_markers *markers, const struct model_process *process)
{
    vec_each (track, &process->tracks) {
        if (track->kind != MODEL_TRACK_NAMED)
            continue;
        vec_each (point, &track->points) {
            uint64_t end_ns = point < vec_last(&track->points) ? point[1].time_ns : process->end_ns;
            vec_push(markers, (struct view_marker){model_text(markers->model, track->name),
                                                   point->time_ns, MAX(end_ns, point->time_ns),
                                                   VIEW_INTERVAL, VIEW_OTHER, .point = point});
        }
    }
}

/* The viewer's labels show a tid as a bare number. */
static void write_peer_name(const struct view_markers *markers, const struct model_marker *marker,
                            struct output *output)
{
    const struct model *model = markers->model;
    uint64_t name = 0;

    if (marker->type == STORE_LOCK_WAIT) {
        name = map_get(&markers->thread_names, marker->values[STORE_LOCK_HOLDER]);
    } else if (marker->type == STORE_SLICE || marker->type == STORE_DEADLOCK) {
        const struct model_cause *cause = &model->causes.items[marker->values[STORE_SLEEP_CAUSE]];
        name =
            map_get(&markers->thread_names, cause->peer_tid ?: cause->peer_pid) ?: cause->peer_name;
    }
    if (!name)
        return;
    output_text(output, ",\"peer_name\":");
    output_json_take(output, json_string(model_text(model, (uint32_t)name)));
}

void view_markers_write_payload(const struct view_markers *markers,
                                const struct view_marker *marker, struct output *output)
{
    if (marker->source) {
        payload_write(output, markers->model, marker->source);
        write_peer_name(markers, marker->source, output);
    } else if (marker->nested) {
        payload_write_nested(output, markers->model, marker->nested);
    } else if (marker->point) {
        /* A graph spans its lowest and highest value, so a steady level would vanish alone. */
        output_text(output, "\"type\":\"COUNTER\",\"zero\":0,\"level\":");
        output_real(output, marker->point->level);
    } else {
        output_members_take(output, json_incref(marker->payload));
    }
}
