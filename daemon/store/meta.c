/* A recording's facts, to and from JSON. */
#include "daemon/store/meta.h"

#include <string.h>

#include "daemon/base/json.h"
#include "daemon/base/text.h"
#include "daemon/store/segment.h"

static void copy_text(char *into, size_t size, const char *text)
{
    size_t length = text_length_within(text, size - 1);
    memcpy(into, text, length);
    into[length] = 0;
}

static json_t *trigger_json_new(const struct store_trigger *trigger)
{
    return json_pack("{sI sI sI sI so}", "time_ns", (json_int_t)trigger->time_ns, "duration_ns",
                     (json_int_t)trigger->duration_ns, "from_ns", (json_int_t)trigger->from_ns,
                     "to_ns", (json_int_t)trigger->to_ns, "reason", json_text_new(trigger->reason));
}

json_t *store_meta_json_new(const struct store_meta *meta)
{
    json_t *triggers = json_array();
    vec_each (trigger, &meta->triggers)
        json_array_append_new(triggers, trigger_json_new(trigger));
    // clang-format off
    return json_pack("{si so so sI sI sI sI sI sI sI sb sb sb so}",
                     "version", STORE_VERSION,
                     "id", json_text_new(meta->id),
                     "name", json_text_new(meta->name),
                     "pid", (json_int_t)meta->pid,
                     "start_ns", (json_int_t)meta->start_ns,
                     "start_wall_ns", (json_int_t)meta->start_wall_ns,
                     "end_ns", (json_int_t)meta->end_ns,
                     "interval_ns", (json_int_t)meta->interval_ns,
                     "samples", (json_int_t)meta->samples,
                     "lost", (json_int_t)meta->lost,
                     "cpu_time", meta->cpu_time,
                     "keep", meta->keep,
                     "pinned", meta->pinned,
                     "triggers", triggers);
    // clang-format on
}

static uint64_t number_at(json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *text_at(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static struct store_trigger trigger_from_json(json_t *json)
{
    struct store_trigger trigger = {.time_ns = number_at(json, "time_ns"),
                                    .duration_ns = number_at(json, "duration_ns"),
                                    .from_ns = number_at(json, "from_ns"),
                                    .to_ns = number_at(json, "to_ns")};
    copy_text(trigger.reason, sizeof trigger.reason, text_at(json, "reason"));
    return trigger;
}

bool store_meta_from_json(json_t *json, struct store_meta *meta)
{
    if (!number_at(json, "version") || !json_is_integer(json_object_get(json, "start_ns")))
        return false;
    *meta = (struct store_meta){.pid = (uint32_t)number_at(json, "pid"),
                                .start_ns = number_at(json, "start_ns"),
                                .start_wall_ns = number_at(json, "start_wall_ns"),
                                .end_ns = number_at(json, "end_ns"),
                                .interval_ns = number_at(json, "interval_ns"),
                                .samples = number_at(json, "samples"),
                                .lost = number_at(json, "lost"),
                                .cpu_time = json_is_true(json_object_get(json, "cpu_time")),
                                .keep = json_is_true(json_object_get(json, "keep")),
                                .pinned = json_is_true(json_object_get(json, "pinned"))};
    copy_text(meta->name, sizeof meta->name, text_at(json, "name"));
    json_t *triggers = json_object_get(json, "triggers");
    for (size_t i = 0; i < json_array_size(triggers); i++)
        vec_push(&meta->triggers, trigger_from_json(json_array_get(triggers, i)));
    return true;
}

void store_meta_free(struct store_meta *meta)
{
    vec_free(&meta->triggers);
}
