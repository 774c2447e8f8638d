/* Names for one process's generated code, from perf map and jitdump files. */
#include "daemon/symbolize/jit.h"

#include <sys/param.h>

#include "daemon/base/clock.h"
#include "daemon/base/encoding.h"
#include "daemon/base/text.h"
#include "daemon/symbolize/jit_ranges.h"

#define DUMP_MAGIC 0x4a695444u
/* A line of a perf map takes the time at which it was read, which may be this much later. */
#define READING_DELAY_NS CLOCK_SECOND

enum {
    GENERATIONS_MAX = 16,
    NAME_BYTES_MAX = 1024,
    HEAD_BYTES_MAX = NAME_BYTES_MAX + 64, /* of a line or a record; the rest is skipped */

    DUMP_HEADER_BYTES = 40,
    DUMP_RECORD_HEADER_BYTES = 16,
    DUMP_FLAG_CYCLE_TIMES = 1,
    DUMP_CODE_LOAD = 0,
    DUMP_CODE_MOVE = 1,
};

struct dump {
    struct bytes head; /* of the record that is arriving */
    uint64_t received; /* of that record */
    bool has_header, has_cycle_times, broken;
};

struct jit {
    unsigned references;
    struct jit *parent; /* of a forked process, which has the code that this had then */
    uint64_t forked_ns;
    unsigned generation;
    bool has_noted;
    struct jit_ranges ranges;
    struct bytes line;
    struct dump dump;
};

struct jit *jit_new(void)
{
    struct jit *jit = memory_new(sizeof *jit);
    jit->references = 1;
    return jit;
}

struct jit *jit_fork_new(struct jit *parent, uint64_t time_ns)
{
    struct jit *jit = jit_new();
    if (parent->generation < GENERATIONS_MAX) {
        parent->references++;
        jit->parent = parent;
        jit->forked_ns = time_ns;
        jit->generation = parent->generation + 1;
    }
    return jit;
}

void jit_free(struct jit *jit)
{
    for (struct jit *parent; jit && !--jit->references; jit = parent) {
        parent = jit->parent;
        jit_ranges_free(&jit->ranges);
        vec_free(&jit->line);
        vec_free(&jit->dump.head);
        free(jit);
    }
}

void jit_add(struct jit *jit, uint64_t time_ns, uint64_t start, uint64_t size, const char *name)
{
    if (*name)
        jit_ranges_add(&jit->ranges, time_ns, start, size, text_utf8_new(name, NAME_BYTES_MAX));
}

const char *jit_name_at(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    const struct jit_range *range = jit_ranges_find(&jit->ranges, address, time_ns);

    for (; !range && jit->parent; jit = jit->parent) {
        range = jit_ranges_find(&jit->parent->ranges, address, jit->forked_ns);
        if (range && range->time_ns > jit->forked_ns + READING_DELAY_NS)
            range = NULL;
    }
    return range ? range->name : NULL;
}

bool jit_is_trampoline(struct jit *jit, uint64_t address)
{
    const char *name = jit_name_at(jit, address, UINT64_MAX);
    return name && !strncmp(name, "py::", 4);
}

const char *jit_note_once(struct jit *jit)
{
    if (!jit->ranges.has_overflowed || jit->has_noted)
        return NULL;
    jit->has_noted = true;
    return "a process has more names for generated code than profd holds, so the older ones are "
           "forgotten and their frames are [unknown]";
}

static void append_head(struct bytes *head, const void *bytes, size_t size)
{
    bytes_append(head, bytes, MIN(size, HEAD_BYTES_MAX - head->count));
}

/* "START SIZE NAME", the numbers in hex. */
static void add_line(struct jit *jit, uint64_t time_ns, char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    size_t gap = strspn(name, " \t");

    name[strcspn(name, "\r")] = 0;
    if (gap && name != size_text)
        jit_add(jit, time_ns, start, size, name + gap);
}

void jit_feed_perf_map(struct jit *jit, uint64_t time_ns, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        const char *newline = memchr(at, '\n', size);
        size_t length = newline ? (size_t)(newline - at) : size;
        append_head(&jit->line, at, length);
        if (!newline)
            return;
        vec_push(&jit->line, 0);
        add_line(jit, time_ns, (char *)jit->line.items);
        jit->line.count = 0;
        at += length + 1;
        size -= length + 1;
    }
}

void jit_restart_perf_map(struct jit *jit)
{
    jit->line.count = 0;
}

static uint64_t field(const struct dump *dump, size_t offset, size_t size)
{
    struct bytes_reader reader = encoding_reader(dump->head.items, dump->head.count, offset);
    return encoding_unsigned(&reader, size);
}

/* The offsets are those of tools/perf/Documentation/jitdump-specification.txt in Linux. */
static void add_record(struct jit *jit, uint64_t fed_ns)
{
    enum {
        TIME = 8,
        LOAD_ADDRESS = 32,
        LOAD_SIZE = 40,
        LOAD_NAME = 56
    };
    enum {
        MOVE_FROM = 32,
        MOVE_TO = 40,
        MOVE_SIZE = 48,
        HEADER_FLAGS = 32
    };
    struct dump *dump = &jit->dump;
    uint64_t type = field(dump, 0, 4);
    /* A time in the future is on some other clock. */
    uint64_t time_ns = dump->has_cycle_times ? fed_ns : MIN(field(dump, TIME, 8), fed_ns);

    if (!dump->has_header) {
        dump->has_header = true;
        dump->has_cycle_times = field(dump, HEADER_FLAGS, 8) & DUMP_FLAG_CYCLE_TIMES;
    } else if (type == DUMP_CODE_LOAD && dump->head.count > LOAD_NAME) {
        vec_push(&dump->head, 0);
        jit_add(jit, time_ns, field(dump, LOAD_ADDRESS, 8), field(dump, LOAD_SIZE, 8),
                (const char *)dump->head.items + LOAD_NAME);
    } else if (type == DUMP_CODE_MOVE) {
        const char *name = jit_name_at(jit, field(dump, MOVE_FROM, 8), time_ns);
        jit_add(jit, time_ns, field(dump, MOVE_TO, 8), field(dump, MOVE_SIZE, 8), name ?: "");
    }
}

/* As far as the bytes so far tell. The file's header counts as a record. */
static uint64_t record_size(struct dump *dump)
{
    uint64_t least = dump->has_header ? DUMP_RECORD_HEADER_BYTES : DUMP_HEADER_BYTES;
    if (dump->received < least)
        return least;
    uint64_t size = field(dump, dump->has_header ? 4 : 8, 4);
    dump->broken |= size < least || (!dump->has_header && field(dump, 0, 4) != DUMP_MAGIC);
    return size;
}

void jit_feed_dump(struct jit *jit, uint64_t time_ns, const void *bytes, size_t size)
{
    struct dump *dump = &jit->dump;
    for (const uint8_t *at = bytes; size && !dump->broken;) {
        size_t taken = MIN(size, record_size(dump) - dump->received);
        append_head(&dump->head, at, taken);
        dump->received += taken;
        at += taken;
        size -= taken;
        if (dump->received == record_size(dump) && !dump->broken) {
            add_record(jit, time_ns);
            dump->received = dump->head.count = 0;
        }
    }
}
