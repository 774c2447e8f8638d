/* Lists the markers of one track in the viewer, and writes their payloads. */
#include <inttypes.h>
#include <limits.h>

#include "daemon/base/clock.h"
#include "daemon/export/view.h"

/* What is open this near the end of the profile is left without an end. */
#define OPEN_NEAR_END_NS (50 * CLOCK_MS)

static void add_own(struct view *view, const char *name, uint64_t start_ns, uint64_t duration_ns,
                    json_t *payload)
{
    vec_push(&view->markers, (struct view_marker){name, start_ns, start_ns + duration_ns,
                                                  duration_ns ? VIEW_INTERVAL : VIEW_INSTANT,
                                                  VIEW_OTHER, .payload = payload});
}

static json_t *note_new(const char *text)
{
    return json_pack("{ss ss}", "type", "NOTE", "text", text);
}

static void list_recording(struct view *view)
{
    const struct model *model = view->model;
    json_t *quality = quality_json_new(&model->quality);
    json_t *warnings = quality_warnings_new(&model->quality);

    json_object_set_new(quality, "type", json_string("QUALITY"));
    add_own(view, "Recording Quality", model->from_ns, 0, quality);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        add_own(view, "Warning", model->from_ns, 0,
                note_new(json_string_value(json_array_get(warnings, i))));
    json_decref(warnings);
    if (view->export->thinned)
        add_own(view, "Thinned", model->from_ns, model->to_ns - model->from_ns,
                note_new(view->export->thinned));

    vec_each (note, &model->notes) {
        const char *text = model_text(model, note->text);
        if (note->kind == MODEL_TRIGGER)
            add_own(view, "Trigger", note->start_ns, note->duration_ns,
                    json_pack("{ss ss}", "type", "TRIGGER", "reason", text));
        else
            add_own(view, note->kind == MODEL_GAP ? "Gap" : "Note", note->start_ns,
                    note->duration_ns, note_new(text));
    }
}

static void list_ending(struct view *view, const struct model_process *process)
{
    char *how = model_ending_new(process);
    if (!how)
        return;

    json_t *payload = json_pack("{ss so}", "type", "PROCESS_END", "text",
                                json_sprintf("%s %s", model_text(view->model, process->name), how));
    if (process->ending == WIRE_ENDING_EXITED)
        json_object_set_new(payload, "status", json_integer(process->code));
    if (process->ending == WIRE_ENDING_SIGNALED)
        json_object_set_new(payload, "signal", json_integer(process->code));
    /* The viewer hides what lies at the very end of a profile. */
    uint64_t last_ns = view->model->to_ns - MIN(view->model->to_ns - view->model->from_ns, 1000);
    add_own(view, "Process Ended", MIN(process->end_ns, last_ns), 0, payload);
    free(how);
}

/* Gecko draws a counter of ours as a rate, so its level goes on a graph of markers. */
static void list_levels(struct view *view, const struct model_process *process)
{
    vec_each (track, &process->tracks) {
        if (track->kind != MODEL_TRACK_NAMED)
            continue;
        vec_each (point, &track->points)
            vec_push(&view->markers, (struct view_marker){
                                         model_text(view->model, track->name), point->time_ns,
                                         point->time_ns, VIEW_INSTANT, VIEW_OTHER, .point = point});
    }
}

static struct view_marker marker_of(const struct view *view, const struct model_marker *source)
{
    struct view_marker marker = {.start_ns = source->start_ns,
                                 .end_ns = source->start_ns + source->duration_ns,
                                 .phase = VIEW_INTERVAL,
                                 .category = VIEW_THREAD,
                                 .source = source};

    if (source->kind == MODEL_RUNNING || source->kind == MODEL_SUSPENDED) {
        marker.name = source->kind == MODEL_RUNNING ? "Thread Running" : "Thread Suspended";
        return marker;
    }
    if (source->kind == MODEL_LOCK_WAIT) {
        marker.name = "Lock Wait";
        marker.category = WIRE_STATE_LOCK;
    } else {
        uint64_t place = map_get(&view->zone_categories.places, source->zone.category);
        marker.name = model_text(view->model, source->name);
        marker.category = VIEW_ZONE + (unsigned)place;
    }
    if (source->kind == MODEL_INSTANT)
        marker.phase = VIEW_INSTANT;
    else if (source->open && marker.end_ns + OPEN_NEAR_END_NS >= view->model->to_ns)
        marker.phase = VIEW_BEGUN;
    return marker;
}

void view_list_markers(struct view *view, const struct view_lane *lane)
{
    view_clear_markers(view);
    vec_each (source, &lane->thread->markers)
        vec_push(&view->markers, marker_of(view, source));
    if (lane == view->lanes.items)
        list_recording(view);
    if (lane->main)
        list_ending(view, lane->process);
    if (lane->main && view->export->options.format == EXPORT_GECKO)
        list_levels(view, lane->process);
}

void view_clear_markers(struct view *view)
{
    vec_each (marker, &view->markers)
        json_decref(marker->payload);
    view->markers.count = 0;
}

/* The viewer takes only colours that it has a name for. */
static const char *color_name(uint32_t color)
{
    static const struct {
        const char *name;
        uint32_t color;
    } named[] = {
        {"blue", 0x0a5cff}, {"green", 0x20c010},  {"grey", 0xa0a0a0},    {"ink", 0x202340},
        {"red", 0xf00020},  {"orange", 0xff9400}, {"magenta", 0xff1ad9}, {"purple", 0x8010b0},
        {"teal", 0x00b0b0}, {"yellow", 0xffe900},
    };
    const char *nearest = NULL;
    int least = INT_MAX;

    for (size_t i = 0; i < COUNT_OF(named); i++) {
        int distance = 0;
        for (int shift = 0; shift < 24; shift += 8) {
            int apart = (int)(color >> shift & 0xff) - (int)(named[i].color >> shift & 0xff);
            distance += apart * apart;
        }
        if (distance < least) {
            least = distance;
            nearest = named[i].name;
        }
    }
    return nearest;
}

static void add_counters(json_t *payload, const struct model_zone_detail *detail)
{
    static const char *const keys[STORE_COUNTER_COUNT] = {"cpu", "faults", "switches", "cycles",
                                                          "instructions"};
    bool whole_process = detail->asked >> STORE_COUNTER_WHOLE_PROCESS & 1;

    json_object_set_new(payload, "scope", json_string(whole_process ? "process" : "thread"));
    for (size_t i = 0; i < STORE_COUNTER_COUNT; i++) {
        if (!(detail->asked >> i & 1))
            continue;
        if (!(detail->measured >> i & 1))
            json_object_set_new(payload, keys[i], json_string("unavailable"));
        else if (i == STORE_COUNTER_CPU_NS)
            json_object_set_new(payload, "cpu_time", json_real(model_ms(detail->counters[i])));
        else
            json_object_set_new(payload, keys[i], json_integer((json_int_t)detail->counters[i]));
    }
}

static const char *text_or_null(const struct model *model, uint32_t string)
{
    return string ? model_text(model, string) : NULL;
}

static json_t *zone_new(const struct model *model, const struct model_marker *marker)
{
    json_t *payload = json_pack("{ss ss* ss* ss* so* ss* so*}", "type", "ZONE", "message",
                                text_or_null(model, marker->zone.message), "category",
                                text_or_null(model, marker->zone.category), "file",
                                text_or_null(model, marker->zone.file), "line",
                                marker->zone.line ? json_integer(marker->zone.line) : NULL, "color",
                                marker->zone.color ? color_name(marker->zone.color) : NULL, "open",
                                marker->open ? json_true() : NULL);
    if (marker->zone.detail)
        add_counters(payload, marker->zone.detail);
    return payload;
}

static json_t *wait_new(const struct model *model, const struct model_marker *marker)
{
    char address[24];

    snprintf(address, sizeof address, "0x%" PRIx64, marker->lock.address);
    return json_pack("{ss ss ss so* so* so*}", "type", "LOCK_WAIT", "lock",
                     marker->name ? model_text(model, marker->name) : address, "address", address,
                     "holder", marker->lock.holder ? json_integer(marker->lock.holder) : NULL,
                     "uncontended", marker->lock.uncontended ? json_true() : NULL, "open",
                     marker->open ? json_true() : NULL);
}

static void write_run(struct output *output, const struct model_marker *marker)
{
    output_text(output, "\"type\":\"THREAD_RUNNING\",\"cpu_time\":");
    output_ms(output, marker->run.cpu_ns);
    if (!marker->run.sleeps && !marker->run.slept_ns)
        return;
    output_text(output, ",\"runs\":");
    output_number(output, marker->run.sleeps + 1);
    output_text(output, ",\"slept\":");
    output_ms(output, marker->run.slept_ns);
}

/* Runs, sleeps and levels are bulk rows of numbers; whatever holds text goes through jansson. */
void view_write_payload(struct view *view, const struct view_marker *marker)
{
    const struct model_marker *source = marker->source;
    struct output *output = view->output;

    if (marker->payload) {
        output_members_take(output, json_incref(marker->payload));
    } else if (marker->point) {
        output_text(output, "\"type\":\"COUNTER\",\"level\":");
        view_write_real(view, marker->point->level);
    } else if (source->kind == MODEL_RUNNING) {
        write_run(output, source);
    } else if (source->kind == MODEL_SUSPENDED) {
        output_text(output, "\"type\":\"THREAD_SUSPENDED\"");
        output_text(output, source->open ? ",\"open\":true" : "");
    } else {
        output_members_take(output, source->kind == MODEL_LOCK_WAIT
                                        ? wait_new(view->model, source)
                                        : zone_new(view->model, source));
    }
}
