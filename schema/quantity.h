/*
 * How people write a number with a unit, in options, variables and URLs alike. For the client too,
 * so it needs libc alone and follows no locale.
 */
#ifndef PROFD_SCHEMA_QUANTITY_H
#define PROFD_SCHEMA_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define QUANTITY_SPACES " \t\r\n\v\f"
#define QUANTITY_DIGITS "0123456789"

/* A table of them ends with {0}. */
struct quantity_unit {
    const char *shown;
    const char *names; /* in lower case; each ends with a '|' */
    uint64_t factor;
};

enum quantity_form {
    QUANTITY_PLAIN, /* "1.5 GiB" */
    QUANTITY_SUM,   /* also "1h 30m", where each term needs a unit */
    QUANTITY_COUNT, /* whole, and also "1,000" */
};

/* A comma is refused unless `grouped` and three digits follow: it may be a decimal point. */
static inline bool quantity_read_number(const char **cursor, bool grouped, long double *number)
{
    const char *at = *cursor;
    long double divisor = 1;
    int digits = 0;

    for (*number = 0; *at >= '0' && *at <= '9'; digits++) {
        *number = *number * 10 + (*at++ - '0');
        if (grouped && (*at == ',' || *at == '_') && strspn(at + 1, QUANTITY_DIGITS) == 3)
            at++;
    }
    if (*at == '.')
        for (at++; *at >= '0' && *at <= '9'; digits++) {
            *number = *number * 10 + (*at++ - '0');
            divisor *= 10;
        }
    *number /= divisor;
    *cursor = at;
    return digits > 0;
}

static inline const struct quantity_unit *quantity_find_unit(const struct quantity_unit *unit,
                                                             const char *word, size_t length)
{
    for (; unit->names; unit++)
        for (const char *name = unit->names; *name; name += strcspn(name, "|") + 1) {
            size_t same = 0;
            while (same < length && name[same] != '|' &&
                   name[same] == (word[same] >= 'A' && word[same] <= 'Z' ? word[same] - 'A' + 'a'
                                                                         : word[same]))
                same++;
            if (same == length && name[same] == '|')
                return unit;
        }
    return NULL;
}

static inline bool quantity_parse(const char *text, const struct quantity_unit *units,
                                  enum quantity_form form, uint64_t *result)
{
    const char *at = text + strspn(text, QUANTITY_SPACES);
    long double total = 0, number;
    int terms = 0;

    do {
        if (!quantity_read_number(&at, form == QUANTITY_COUNT, &number))
            return false;
        at += strspn(at, QUANTITY_SPACES);
        size_t length = strcspn(at, QUANTITY_DIGITS QUANTITY_SPACES);
        const struct quantity_unit *unit = quantity_find_unit(units, at, length);
        at += length + strspn(at + length, QUANTITY_SPACES);
        bool several = terms++ || *at;
        if (!unit || (several && (form != QUANTITY_SUM || !length)))
            return false;
        total += number * unit->factor;
    } while (*at);
    if (!(total < 0x1p62L))
        return false;
    uint64_t whole = (uint64_t)(total + 0.5L);
    if (form == QUANTITY_COUNT && (total - whole > 1e-6L || whole - total > 1e-6L))
        return false;
    *result = whole;
    return true;
}

/* All in powers of 1024. A bare number is bytes. */
static inline const struct quantity_unit *quantity_sizes(void)
{
    static const struct quantity_unit sizes[] = {
        {"B", "|b|byte|bytes|", 1},          {"KiB", "k|kb|ki|kib|", 1ull << 10},
        {"MiB", "m|mb|mi|mib|", 1ull << 20}, {"GiB", "g|gb|gi|gib|", 1ull << 30},
        {"TiB", "t|tb|ti|tib|", 1ull << 40}, {0},
    };
    return sizes;
}

static inline bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    return quantity_parse(text, quantity_sizes(), QUANTITY_PLAIN, bytes);
}

#endif
