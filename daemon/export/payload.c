/* Writes what a marker holds. Numbers are bulk rows; whatever is text goes through jansson. */
#include "daemon/export/payload.h"

#include <inttypes.h>
#include <limits.h>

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

/* Returns the output, for the member's value to follow. */
static struct output *member(struct output *output, const char *key)
{
    output_text(output, ",\"");
    output_text(output, key);
    output_text(output, "\":");
    return output;
}

static void write_counters(struct output *output, const struct model_marker *zone)
{
    static const char *const keys[STORE_COUNTER_COUNT] = {
        [STORE_COUNTER_CPU_NS] = "cpu",
        [STORE_COUNTER_FAULTS] = "faults",
        [STORE_COUNTER_SWITCHES] = "switches",
        [STORE_COUNTER_CYCLES] = "cycles",
        [STORE_COUNTER_INSTRUCTIONS] = "instructions",
    };
    uint64_t asked = zone->values[STORE_ZONE_ASKED];

    output_text(member(output, "scope"),
                asked >> STORE_COUNTER_WHOLE_PROCESS & 1 ? "\"process\"" : "\"thread\"");
    for (size_t i = 0; i < STORE_COUNTER_COUNT; i++) {
        uint64_t count = model_marker_value(zone, STORE_ZONE_COUNTERS + i);
        if (!(asked >> i & 1))
            continue;
        if (!(zone->values[STORE_ZONE_MEASURED] >> i & 1))
            output_text(member(output, keys[i]), "\"unavailable\"");
        else if (i == STORE_COUNTER_CPU_NS)
            output_ms(member(output, "cpu_time"), count);
        else
            output_number(member(output, keys[i]), count);
    }
}

static json_t *address_new(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static void write_cause(struct output *output, const struct model *model,
                        const struct model_cause *cause)
{
    output_json_take(member(output, "kind"), json_string(wait_kind_name(cause->kind)));
    if (cause->what)
        output_json_take(member(output, "what"), json_string(model_text(model, cause->what)));
    if (cause->peer_pid)
        output_number(member(output, "peer"), cause->peer_tid ?: cause->peer_pid);
}

static void write_field(struct output *output, const struct model *model,
                        const struct model_marker *marker, const struct store_marker_field *field)
{
    enum store_format format = field->format;
    bool is_text = format == STORE_AS_TEXT || format == STORE_AS_LOCK_NAME;
    uint64_t value =
        is_text ? marker->texts[field->index] : model_marker_value(marker, field->index);

    if (is_text && value) {
        output_json_take(member(output, field->key),
                         json_string(model_text(model, (uint32_t)value)));
    } else if (format == STORE_AS_LOCK_NAME || format == STORE_AS_ADDRESS) {
        output_json_take(member(output, field->key),
                         address_new(is_text ? marker->values[STORE_LOCK_ADDRESS] : value));
    } else if (format == STORE_AS_NUMBER && value) {
        output_number(member(output, field->key), value);
    } else if (format == STORE_AS_DURATION) {
        output_ms(member(output, field->key), value);
    } else if ((format == STORE_AS_FLAG && value) || (format == STORE_AS_OPEN && marker->open)) {
        output_text(member(output, field->key), "true");
    } else if (format == STORE_AS_COLOR && value) {
        output_json_take(member(output, field->key), json_string(color_name((uint32_t)value)));
    } else if (format == STORE_AS_MERGED_SLEEPS && (value || marker->values[STORE_RUN_SLEPT_NS])) {
        output_number(member(output, field->key), value + 1);
        output_ms(member(output, "slept"), marker->values[STORE_RUN_SLEPT_NS]);
    } else if (format == STORE_AS_CAUSE && value) {
        write_cause(output, model, &model->causes.items[value]);
    } else if (format == STORE_AS_COUNTERS && value && !marker->open) {
        write_counters(output, marker);
    }
}

void payload_write(struct output *output, const struct model *model,
                   const struct model_marker *marker)
{
    const struct store_marker_kind *kind = model_marker_kind(marker);

    output_text(output, "\"type\":\"");
    output_text(output, kind->schema);
    output_text(output, "\"");
    for (const struct store_marker_field *field = kind->fields; field->key; field++)
        write_field(output, model, marker, field);
}

void payload_write_nested(struct output *output, const struct model *model,
                          const struct model_marker *zone)
{
    static const struct store_marker_field fields[] = {
        {"zone", STORE_AS_TEXT, STORE_ZONE_NAME},
        {"message", STORE_AS_TEXT, STORE_ZONE_MESSAGE},
        {"color", STORE_AS_COLOR, STORE_ZONE_COLOR},
        {"open", STORE_AS_OPEN, STORE_ZONE_UNFINISHED},
    };

    output_text(output, "\"type\":\"NESTED_ZONE\"");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        write_field(output, model, zone, &fields[i]);
}
