/* Decodes the line tables of CPython's code objects. */
#include "daemon/ingest/script_lines.h"

enum {
    NO_LINE_3_10 = -128,
    /* The kinds of entry from 3.11. Those below the first stay on their line. */
    ONE_LINE = 10,
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_PLACE = 15,
    OPENS_ENTRY = 0x80,
    HAS_MORE = 0x40,
    INSTRUCTION_BYTES = 2,
};

static void add_span(struct script_lines *lines, uint32_t bytes, uint32_t line)
{
    struct script_span *last = lines->count ? vec_last(lines) : NULL;
    uint32_t end = (last ? last->end : 0) + bytes;

    line = line > INT32_MAX ? 0 : line;
    if (last && last->line == line)
        last->end = end;
    else if (bytes)
        vec_push(lines, (struct script_span){end, line});
}

/* Pairs of a length and a change of line. */
static void read_pairs(struct script_lines *lines, struct bytes_reader table, uint32_t line)
{
    for (const uint8_t *pair; (pair = bytes_read(&table, 2));) {
        bool has_line = (int8_t)pair[1] != NO_LINE_3_10;
        line += has_line ? (uint32_t)(int8_t)pair[1] : 0;
        add_span(lines, pair[0], has_line ? line : 0);
    }
}

/* Six bits to a byte, lowest first, and the sign in the lowest of all. */
static uint32_t read_change(const uint8_t *at, const uint8_t *end)
{
    uint32_t value = 0;

    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at % HAS_MORE) << shift;
        if (!(*at++ & HAS_MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static void read_locations(struct script_lines *lines, struct bytes_reader table, uint32_t line)
{
    for (const uint8_t *at = table.at; at < table.end; at++) {
        unsigned kind = *at >> 3 & 15;
        if (!(*at & OPENS_ENTRY))
            continue;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += read_change(at + 1, table.end);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            line += kind - ONE_LINE;
        add_span(lines, ((*at & 7u) + 1) * INSTRUCTION_BYTES, kind == NO_PLACE ? 0 : line);
    }
}

struct script_lines script_lines_new(uint32_t format, struct bytes_reader table,
                                     uint32_t first_line)
{
    struct script_lines lines = {0};

    if (format == WIRE_LINES_PYTHON_3_10)
        read_pairs(&lines, table, first_line);
    else if (format == WIRE_LINES_PYTHON_3_11)
        read_locations(&lines, table, first_line);
    return lines;
}

uint32_t script_lines_at(const struct script_lines *lines, uint32_t position)
{
    size_t low = 0, high = lines->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lines->items[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low < lines->count ? lines->items[low].line : 0;
}
