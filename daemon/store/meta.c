/* A recording's facts, to and from JSON. */
#include "daemon/store/meta.h"

#include <string.h>
#include <zlib.h>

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

static json_t *loss_json_new(const struct store_loss *loss)
{
    return json_pack("{sI sI sI so}", "from_ns", (json_int_t)loss->from_ns, "to_ns",
                     (json_int_t)loss->to_ns, "samples", (json_int_t)loss->samples, "text",
                     json_text_new(loss->text));
}

static json_int_t checksum_of(const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);
    json_int_t checksum = text ? (json_int_t)crc32_z(0, (const Bytef *)text, strlen(text)) : -1;
    free(text);
    return checksum;
}

json_t *store_meta_json_new(const struct store_meta *meta)
{
    json_t *triggers = json_array(), *losses = json_array();
    vec_each (trigger, &meta->triggers)
        json_array_append_new(triggers, trigger_json_new(trigger));
    vec_each (loss, &meta->losses)
        json_array_append_new(losses, loss_json_new(loss));
    // clang-format off
    json_t *json = json_pack("{si so so sI sI sI sI sI sI sI sb sb sb sb sb sb so so}",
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
                             "unfinished", meta->unfinished,
                             "trimmed", meta->trimmed,
                             "recovered", meta->recovered,
                             "triggers", triggers,
                             "losses", losses);
    // clang-format on
    json_object_set_new(json, "checksum", json_integer(checksum_of(json)));
    return json;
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

static struct store_loss loss_from_json(json_t *json)
{
    struct store_loss loss = {.from_ns = number_at(json, "from_ns"),
                              .to_ns = number_at(json, "to_ns"),
                              .samples = number_at(json, "samples")};
    copy_text(loss.text, sizeof loss.text, text_at(json, "text"));
    return loss;
}

/* Release 0.1 wrote no checksum, but always all of these keys. */
static bool is_whole_without_checksum(json_t *json)
{
    json_t *triggers = json_object_get(json, "triggers");
    bool whole =
        json_is_array(triggers) &&
        !json_unpack_ex(json, NULL, JSON_VALIDATE_ONLY, "{si ss ss sI sI sI sI sI sI sI sb sb sb}",
                        "version", "id", "name", "pid", "start_ns", "start_wall_ns", "end_ns",
                        "interval_ns", "samples", "lost", "cpu_time", "keep", "pinned");
    for (size_t i = 0; whole && i < json_array_size(triggers); i++)
        whole = !json_unpack_ex(json_array_get(triggers, i), NULL, JSON_VALIDATE_ONLY,
                                "{sI sI sI sI ss}", "time_ns", "duration_ns", "from_ns", "to_ns",
                                "reason");
    return whole && number_at(json, "start_ns") <= number_at(json, "end_ns");
}

static bool is_whole(json_t *json)
{
    json_t *stated = json_object_get(json, "checksum");
    if (!stated)
        return is_whole_without_checksum(json);
    json_t *rest = json_copy(json);
    json_object_del(rest, "checksum");
    bool whole = checksum_of(rest) == json_integer_value(stated);
    json_decref(rest);
    return whole;
}

static bool flag_at(json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool store_meta_from_json(json_t *json, struct store_meta *meta)
{
    *meta = (struct store_meta){.pid = (uint32_t)number_at(json, "pid"),
                                .start_ns = number_at(json, "start_ns"),
                                .start_wall_ns = number_at(json, "start_wall_ns"),
                                .end_ns = number_at(json, "end_ns"),
                                .interval_ns = number_at(json, "interval_ns"),
                                .samples = number_at(json, "samples"),
                                .lost = number_at(json, "lost"),
                                .cpu_time = flag_at(json, "cpu_time"),
                                .keep = flag_at(json, "keep"),
                                .pinned = flag_at(json, "pinned"),
                                .unfinished = flag_at(json, "unfinished"),
                                .recovered = flag_at(json, "recovered")};
    /* Release 0.1 left no mark where it deleted. */
    meta->trimmed = json_object_get(json, "trimmed") ? flag_at(json, "trimmed") : !meta->keep;
    copy_text(meta->name, sizeof meta->name, text_at(json, "name"));
    json_t *triggers = json_object_get(json, "triggers"), *losses = json_object_get(json, "losses");
    for (size_t i = 0; i < json_array_size(triggers); i++)
        vec_push(&meta->triggers, trigger_from_json(json_array_get(triggers, i)));
    for (size_t i = 0; i < json_array_size(losses); i++)
        vec_push(&meta->losses, loss_from_json(json_array_get(losses, i)));
    return is_whole(json);
}

void store_meta_free(struct store_meta *meta)
{
    vec_free(&meta->triggers);
    vec_free(&meta->losses);
}

static bool merge(struct store_trigger *into, const struct store_trigger *other)
{
    if (other->from_ns > into->to_ns || into->from_ns > other->to_ns)
        return false;
    uint64_t from_ns = other->from_ns < into->from_ns ? other->from_ns : into->from_ns;
    uint64_t to_ns = other->to_ns > into->to_ns ? other->to_ns : into->to_ns;
    if (other->duration_ns > into->duration_ns)
        *into = *other;
    into->from_ns = from_ns;
    into->to_ns = to_ns;
    return true;
}

bool store_meta_add_trigger(struct store_meta *meta, const struct store_trigger *trigger)
{
    vec_push(&meta->triggers, *trigger);
    if (meta->triggers.count <= STORE_TRIGGERS_MAX)
        return false;

    struct store_trigger *items = meta->triggers.items;
    size_t last = --meta->triggers.count, gone = last;
    while (gone > 0 && !merge(&items[gone - 1], &items[gone]))
        gone--;
    memmove(&items[gone], &items[gone + 1], (last - gone) * sizeof *items);
    return gone == 0;
}
