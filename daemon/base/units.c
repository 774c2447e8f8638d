/* Durations and sizes, as people type and read them. */
#include "daemon/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/clock.h"

struct unit {
    const char *shown;
    const char *names; /* each ends with a '|' */
    uint64_t factor;
};

static const struct unit durations[] = {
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

static const struct unit sizes[] = {
    {"B", "|b|byte|bytes|", 1},          {"KiB", "k|kb|ki|kib|", 1ull << 10},
    {"MiB", "m|mb|mi|mib|", 1ull << 20}, {"GiB", "g|gb|gi|gib|", 1ull << 30},
    {"TiB", "t|tb|ti|tib|", 1ull << 40}, {0},
};

static const struct unit counts[] = {{"", "|hz|", 1}, {"k", "k|khz|", 1000}, {0}};

static const char *after_spaces(const char *at)
{
    while (isspace((unsigned char)*at))
        at++;
    return at;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* A comma is refused unless `grouped` and three digits follow: it may be a decimal point. */
static bool read_number(const char **cursor, bool grouped, long double *number)
{
    const char *at = *cursor;
    long double divisor = 1;
    int digits = 0;

    for (*number = 0; is_digit(*at); digits++) {
        *number = *number * 10 + (*at++ - '0');
        if (grouped && (*at == ',' || *at == '_') && strspn(at + 1, "0123456789") == 3)
            at++;
    }
    if (*at == '.')
        for (at++; is_digit(*at); digits++) {
            *number = *number * 10 + (*at++ - '0');
            divisor *= 10;
        }
    *number /= divisor;
    *cursor = at;
    return digits > 0;
}

static const struct unit *find_unit(const struct unit *units, const char *word, size_t length)
{
    for (const struct unit *unit = units; unit->names; unit++)
        for (const char *name = unit->names; *name; name += strcspn(name, "|") + 1)
            if (strcspn(name, "|") == length && strncasecmp(name, word, length) == 0)
                return unit;
    return NULL;
}

/* Adds up terms such as "1h 30m". Only durations may have several, and then each needs a unit. */
static bool parse(const char *text, const struct unit *units, uint64_t *result)
{
    const char *at = after_spaces(text);
    long double total = 0, number;
    int terms = 0;

    do {
        if (!read_number(&at, units == counts, &number))
            return false;
        at = after_spaces(at);
        size_t length = strcspn(at, "0123456789 \t\r\n");
        const struct unit *unit = find_unit(units, at, length);
        at = after_spaces(at + length);
        bool several = terms++ || *at;
        if (!unit || (several && (units != durations || !length)))
            return false;
        total += number * unit->factor;
    } while (*at);
    if (!(total < 0x1p62L) || (units == counts && fabsl(total - roundl(total)) > 1e-6L))
        return false;
    *result = (uint64_t)roundl(total);
    return true;
}

int units_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    if (parse(text, durations, ns))
        return 0;
    return error_set(error, -EINVAL,
                     "'%.40s' is not a duration; write it like 500ms, 1.5s, 10m or 2h", text);
}

int units_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    if (parse(text, sizes, bytes))
        return 0;
    return error_set(error, -EINVAL, "'%.40s' is not a size; write it like 16K, 500M or 1.5GiB",
                     text);
}

int units_parse_count(const char *text, uint64_t *count, struct error *error)
{
    if (parse(text, counts, count))
        return 0;
    return error_set(error, -EINVAL, "'%.40s' is not a whole number; write it like 250 or 10k",
                     text);
}

static struct units_text text_in(const struct unit *unit, uint64_t value)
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
    return text_in(sizes, bytes);
}
