/* Random records come back from the log as they went in, short only of frames that are damaged. */
#include "daemon/store/appender.h"
#include "daemon/store/encoder.h"
#include "tests/unit/store_fixture.h"

enum {
    ORIGINS = 5,
    DEPTH_MAX = 12,
    FRAMES = 8,
    PER_FRAME = 40
};

static const char *const words[] = {"", "main", "/usr/lib/libc.so.6", "zöne \"🦊\"", "x", NULL};

struct maker {
    unsigned short seed[3];
    struct store_origin *origins[ORIGINS];
    uint64_t time_ns;
    struct store_frame frames[DEPTH_MAX];
    struct store_record record;
};

static uint64_t below(struct maker *maker, uint64_t limit)
{
    return (uint64_t)nrand48(maker->seed) % limit;
}

/* Often 0, and otherwise of any width. */
static uint64_t any_number(struct maker *maker)
{
    uint64_t bits = below(maker, 1u << 31) << 33 ^ below(maker, 1u << 31);
    return below(maker, 2) ? 0 : bits >> below(maker, 64);
}

/* Equal seeds make equal records. An address decides its origin, so a check needs no writer. */
static struct maker start_making(unsigned short seed, struct store_writer *writer)
{
    struct maker maker = {.seed = {seed}, .time_ns = START_NS};
    for (int i = 0; writer && i < ORIGINS; i++)
        maker.origins[i] = store_origin_get(writer, i, words[i], i ? NULL : "0123abcd");
    return maker;
}

static int origin_at(uint64_t address)
{
    return (int)(address % ORIGINS);
}

static const struct store_record *make_record(struct maker *maker)
{
    maker->time_ns += below(maker, 3 * CLOCK_MS) - CLOCK_MS;
    if (below(maker, 2))
        maker->time_ns = store_rough_ns(maker->time_ns);
    struct store_record *record = &maker->record;
    *record = (struct store_record){.time_ns = maker->time_ns, .frames = maker->frames};
    record->type = STORE_PROCESS + below(maker, STORE_TYPE_END - STORE_PROCESS);
    record->pid = (uint32_t)any_number(maker);
    record->tid = below(maker, 4) * STORE_CONTEXT_SLOTS / 2;
    record->duration_ns = below(maker, 3) * CLOCK_MS;
    record->frame_count = below(maker, DEPTH_MAX + 1);
    for (size_t i = 0; i < STORE_VALUES_MAX; i++)
        record->values[i] = any_number(maker);
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        record->texts[i] = words[below(maker, COUNT_OF(words))];
    for (size_t i = 0; i < record->frame_count; i++) {
        uint64_t address = below(maker, 20) ? below(maker, 2) : any_number(maker);
        maker->frames[i] = (struct store_frame){maker->origins[origin_at(address)], address};
    }
    return record;
}

/* Gives where each frame ends in its segment. */
static void write_random(struct fixture *f, unsigned short seed, size_t per_frame, uint64_t *ends)
{
    struct maker maker = start_making(seed, f->writer);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        for (size_t i = 0; i < per_frame; i++)
            store_append(f->writer, make_record(&maker));
        assert_int_equal(store_seal(f->writer), 0);
        if (ends)
            ends[frame] = segment_at(f, 1).block_bytes;
    }
    for (size_t i = 0; i < ORIGINS; i++)
        store_origin_release(maker.origins[i]);
}

static void assert_same(const struct fixture *f, const struct store_event *event,
                        const struct store_record *record)
{
    assert_int_equal(event->type, record->type);
    assert_int_equal(event->pid, record->pid);
    assert_int_equal(event->tid, record->tid);
    assert_int_equal(event->time_ns, record->time_ns);
    assert_int_equal(event->duration_ns, record->duration_ns);
    assert_memory_equal(event->values, record->values, sizeof event->values);
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        assert_string_equal(text_of(f, event->texts[i]), record->texts[i] ? record->texts[i] : "");
    uint32_t stack = event->stack;
    for (size_t i = 0; i < record->frame_count; i++, stack = f->tables.stacks.items[stack].parent) {
        struct store_frame_row frame = f->tables.frames.items[f->tables.stacks.items[stack].frame];
        struct store_origin_row origin = f->tables.origins.items[frame.origin];
        assert_int_equal(frame.address, record->frames[i].address);
        assert_int_equal(origin.kind, origin_at(frame.address));
        assert_string_equal(text_of(f, origin.name), words[origin.kind]);
        assert_string_equal(text_of(f, origin.id), origin.kind ? "" : "0123abcd");
    }
    assert_int_equal(stack, 0);
}

/* The replay must give the first `count` records, less those from skip_from up to skip_to. */
static void assert_replayed(struct fixture *f, unsigned short seed, size_t count, size_t skip_from,
                            size_t skip_to)
{
    replay(f, STORE_SPAN_ALL);
    assert_int_equal(f->events.count, count - (skip_to - skip_from));
    struct maker maker = start_making(seed, NULL);
    for (size_t i = 0, next = 0; i < count; i++) {
        const struct store_record *record = make_record(&maker);
        if (i < skip_from || i >= skip_to)
            assert_same(f, &f->events.items[next++], record);
    }
}

static void records_survive_many_frames_and_segments(void **state)
{
    struct fixture *f = *state;
    write_random(f, 1, 10000, NULL);
    assert_replayed(f, 1, FRAMES * 10000, 0, 0);
    assert_int_equal(f->gaps.count, 0);
    assert_int_equal(segment_at(f, 2).version, STORE_VERSION);
}

static void a_damaged_frame_costs_only_that_frame(void **state)
{
    struct fixture *f = *state;
    uint64_t ends[FRAMES + 1] = {0};
    write_random(f, 2, PER_FRAME, ends + 1);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        const uint64_t from = ends[frame], to = ends[frame + 1];
        const uint64_t offsets[] = {from, from + 5, from + 8, (from + to) / 2, to - 1};
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            flip_byte(f, 1, offsets[i]);
            assert_replayed(f, 2, FRAMES * PER_FRAME, frame * PER_FRAME, (frame + 1) * PER_FRAME);
            assert_int_equal(f->gaps.count, 1);
            assert_int_equal(f->gaps.items[0].cause, STORE_GAP_DAMAGED);
            flip_byte(f, 1, offsets[i]);
        }
    }
}

static void a_torn_tail_costs_only_the_torn_frame(void **state)
{
    struct fixture *f = *state;
    uint64_t ends[FRAMES];
    write_random(f, 3, PER_FRAME, ends);
    int fd = store_segment_open(f->folder, 1, O_WRONLY);
    for (int64_t size = (int64_t)segment_at(f, 1).bytes - 1; size >= 0; size -= 97) {
        assert_int_equal(ftruncate(fd, size), 0);
        size_t whole = 0;
        while (whole < FRAMES && ends[whole] <= (uint64_t)size)
            whole++;
        assert_replayed(f, 3, whole * PER_FRAME, 0, 0);
    }
    close(fd);
}

static void long_text_is_cut_between_characters(void **state)
{
    struct fixture *f = *state;
    char text[2 * STORE_TEXT_BYTES_MAX + 2] = "a";
    for (size_t at = 1; at + 2 < sizeof text; at += 2)
        text[at] = '\xc3', text[at + 1] = '\xa9';
    store_append(f->writer, &(struct store_record){.type = STORE_ZONE, .texts = {text, "\xff"}});
    close_writer(f);
    replay(f, STORE_SPAN_ALL);
    text[STORE_TEXT_BYTES_MAX - 1] = 0;
    assert_string_equal(text_of(f, only_event(f, STORE_ZONE)->texts[0]), text);
    assert_string_equal(text_of(f, only_event(f, STORE_ZONE)->texts[1]), "\xef\xbf\xbd");
}

static void what_a_later_release_adds_is_skipped(void **state)
{
    struct fixture *f = *state;
    struct store_encoder *encoder = memory_new(sizeof *encoder);
    bytes_append(&encoder->body, "unknown", 7);
    store_entry_put(&encoder->entries, STORE_FIRST_RECORD - 1, &encoder->body);
    store_encode_record(encoder, &(struct store_record){.type = 999, .tid = 7, .time_ns = 50});
    bytes_append_varint(&encoder->body, 1ull << STORE_FIELD_DURATION | 1ull << STORE_FIELD_COUNT);
    bytes_append_varint(&encoder->body, store_delta(60, 50));
    bytes_append_varint(&encoder->body, 5);
    bytes_append(&encoder->body, "a new field", 11);
    store_entry_put(&encoder->entries, STORE_SLICE, &encoder->body);

    struct store_appender appender;
    assert_int_equal(store_appender_open(&appender, f->folder), 0);
    assert_int_equal(store_appender_write(&appender, &encoder->entries, 0), 0);
    replay(f, STORE_SPAN_ALL);
    assert_int_equal(f->events.count, 1);
    struct store_record expected = {.type = STORE_SLICE, .tid = 7, .time_ns = 60, .duration_ns = 5};
    assert_same(f, f->events.items, &expected);

    appender.segment.version++;
    assert_int_equal(store_appender_write(&appender, &encoder->entries, 0), 0);
    struct store_snapshot *snapshot;
    assert_int_not_equal(store_snapshot_open(f->folder, &snapshot, &f->error), 0);
    assert_non_null(strstr(f->error.text, "upgrade profd"));
    store_appender_close(&appender);
    store_encoder_free(encoder);
    free(encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(records_survive_many_frames_and_segments),
        STORE_TEST(a_damaged_frame_costs_only_that_frame),
        STORE_TEST(a_torn_tail_costs_only_the_torn_frame),
        STORE_TEST(long_text_is_cut_between_characters),
        STORE_TEST(what_a_later_release_adds_is_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
