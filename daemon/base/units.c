/* Durations and sizes, as people type and read them. */
#include "daemon/base/units.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "schema/quantity.h"

static const struct quantity_unit durations[] = {
    {"ns", "ns|nsec|nanosecond|nanoseconds|", 1},
    {"us", "us|\xc2\xb5s|\xce\xbcs|usec|microsecond|microseconds|", 1000},
    {"ms", "ms|msec|millisecond|milliseconds|", CLOCK_MS},
    {"s", "|s|sec|secs|second|seconds|", CLOCK_SECOND},
    {"min", "m|min|mins|minute|minutes|", 60 * CLOCK_SECOND},
    {"h", "h|hr|hrs|hour|hours|", 3600 * CLOCK_SECOND},
    {"d", "d|day|days|", 86400 * CLOCK_SECOND},
    {"weeks", "w|week|weeks|", 604800 * CLOCK_SECOND},
    {0},
};

static const struct quantity_unit counts[] = {{"", "|hz|", 1}, {"k", "k|khz|", 1000}, {0}};

int units_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    if (quantity_parse(text, durations, QUANTITY_SUM, ns))
        return 0;
    return error_set(error, -EINVAL,
                     "'%.40s' is not a duration; write it like 500ms, 1.5s, 10m or 2h", text);
}

int units_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    if (quantity_parse_size(text, bytes))
        return 0;
    return error_set(error, -EINVAL, "'%.40s' is not a size; write it like 16K, 500M or 1.5GiB",
                     text);
}

int units_parse_count(const char *text, uint64_t *count, struct error *error)
{
    if (quantity_parse(text, counts, QUANTITY_COUNT, count))
        return 0;
    return error_set(error, -EINVAL, "'%.40s' is not a whole number; write it like 250 or 10k",
                     text);
}

static struct units_text text_in(const struct quantity_unit *unit, uint64_t value)
{
    struct units_text result;
    while (unit[1].names && value >= unit[1].factor)
        unit++;
    double number = (double)value / (double)unit->factor;
    snprintf(result.text, sizeof result.text, number < 100 ? "%.3g %s" : "%.0f %s", number,
             unit->shown);
    return result;
}

struct units_text units_duration_text(uint64_t ns)
{
    return text_in(durations, ns);
}

struct units_text units_size_text(uint64_t bytes)
{
    return text_in(quantity_sizes(), bytes);
}
