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
    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            vec_each (marker, &thread->markers)
                if (zone_category(marker) && markers->zone_categories.count < ZONE_CATEGORIES_MAX)
                    tally_number(&markers->zone_categories, zone_category(marker));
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

void view_markers_list(struct view_markers *markers, const struct model_thread *thread)
{
    clear(markers);
    vec_each (source, &thread->markers) {
        struct view_marker marker = marker_of(markers, source);
        vec_push(markers, marker);
    }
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

void view_markers_add_recording(struct view_markers *markers, const char *thinned)
{
    const struct model *model = markers->model;
    json_t *quality = quality_json_new(&model->quality);
    json_t *warnings = quality_warnings_new(&model->quality);

    json_object_set_new(quality, "type", json_string("QUALITY"));
    add_own(markers, "Recording Quality", model->from_ns, 0, quality);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        add_own(markers, "Warning", model->from_ns, 0,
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
        vec_each (point, &track->points)
            vec_push(markers, (struct view_marker){model_text(markers->model, track->name),
                                                   point->time_ns, point->time_ns, VIEW_INSTANT,
                                                   VIEW_OTHER, .point = point});
    }
}

void view_markers_write_payload(const struct view_markers *markers,
                                const struct view_marker *marker, struct output *output)
{
    if (marker->source) {
        payload_write(output, markers->model, marker->source);
    } else if (marker->point) {
        output_text(output, "\"type\":\"COUNTER\",\"level\":");
        output_real(output, marker->point->level);
    } else {
        output_members_take(output, json_incref(marker->payload));
    }
}
