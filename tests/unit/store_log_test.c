/* Segments, windows, held records and gaps, as a reader of the log meets them. */
#include <signal.h>
#include <sys/resource.h>

#include "tests/unit/store_fixture.h"

static const struct store_record zone = {
    .type = STORE_ZONE, .tid = 9, .time_ns = START_NS, .texts = {"collect"}};

static void end_zone(struct fixture *f, struct store_hold **hold, unsigned seconds)
{
    struct store_record ended = zone;
    ended.duration_ns = seconds * CLOCK_SECOND;
    store_release(f->writer, hold);
    store_append(f->writer, &ended);
}

static void assert_zone(struct fixture *f, bool open, unsigned seconds)
{
    const struct store_event *event = only_event(f, STORE_ZONE);
    assert_string_equal(text_of(f, event->texts[STORE_ZONE_NAME]), "collect");
    assert_int_equal(event->open, open);
    assert_int_equal(event->duration_ns, seconds * CLOCK_SECOND);
}

static void a_held_record_is_open_until_it_is_released(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &zone);
    append_seconds(f, 0, 70);
    store_advance(f->writer, second(72));
    store_seal(f->writer);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, true, 72);

    end_zone(f, &hold, 75);
    append_seconds(f, 75, 100);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, false, 75);
    replay(f, (struct store_span){second(3), second(4)});
    assert_zone(f, false, 75);
    replay(f, (struct store_span){second(80), second(90)});
    assert_int_equal(count_events(f, STORE_ZONE), 0);
}

static void the_last_version_of_a_held_record_wins(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &(struct store_record){.type = STORE_ZONE, .time_ns = second(1)});
    append_seconds(f, 1, 5);
    store_hold(f->writer, &hold, &zone);
    close_writer(f);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, true, 5);
}

static void held_records_end_with_their_writer(void **state)
{
    struct fixture *f = *state;
    struct store_hold *first = NULL, *second_hold = NULL;
    store_hold(f->writer, &first, &zone);
    append_seconds(f, 0, 5);
    close_writer(f);
    open_writer(f);
    store_hold(f->writer, &second_hold,
               &(struct store_record){.type = STORE_THREAD, .time_ns = second(8)});
    append_seconds(f, 8, 10);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, true, 5);
    assert_int_equal(only_event(f, STORE_THREAD)->duration_ns, 2 * CLOCK_SECOND);
    assert_one_gap(f, second(5), second(8), STORE_GAP_INTERRUPTED);
}

static void damage_neither_loses_a_held_record_nor_stretches_it(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &zone);
    append_seconds(f, 0, 5);
    uint64_t release_offset = segment_at(f, 1).block_bytes;
    flip_byte(f, 1, 0);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, true, 5);
    assert_one_gap(f, second(0), second(1), STORE_GAP_DAMAGED);

    end_zone(f, &hold, 6);
    append_seconds(f, 6, 20);
    flip_byte(f, 1, release_offset);
    replay(f, STORE_SPAN_ALL);
    assert_zone(f, true, 5);
}

static void more_held_records_than_fit_a_frame_all_come_back(void **state)
{
    struct fixture *f = *state;
    enum {
        COUNT = 2000
    };
    char text[STORE_TEXT_BYTES_MAX];
    for (unsigned i = 0; i < COUNT; i++) {
        struct store_hold *hold = NULL;
        snprintf(text, sizeof text, "%4000u", i);
        store_hold(
            f->writer, &hold,
            &(struct store_record){.type = STORE_ZONE, .time_ns = START_NS, .texts = {text}});
    }
    append_seconds(f, 0, 32);
    replay(f, STORE_SPAN_ALL);
    assert_int_equal(count_events(f, STORE_ZONE), COUNT);
    assert_int_equal(count_events(f, STORE_NOTE), 0);
}

static void a_window_reads_only_its_segments(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &zone);
    char name[16];
    for (unsigned at = 0; at < 1200; at++) {
        snprintf(name, sizeof name, "%u", at);
        store_append(f->writer, &(struct store_record){
                                    .type = STORE_INSTANT, .time_ns = second(at), .texts = {name}});
    }
    store_seal(f->writer);
    replay(f, (struct store_span){second(1100), second(1109)});
    assert_int_equal(count_events(f, STORE_INSTANT), 10);
    assert_true(only_event(f, STORE_ZONE)->open);
    assert_in_range(f->tables.strings.texts.count, 10, 70);
}

static void a_snapshot_outlives_appends_and_retention(void **state)
{
    struct fixture *f = *state;
    append_seconds(f, 0, 70);
    struct store_snapshot *snapshot = take_snapshot(f, f->folder);
    append_seconds(f, 70, 100);
    assert_int_equal(store_segment_delete(f->folder, 1), 0);
    assert_int_equal(store_snapshot_span(snapshot).from_ns, second(0));
    assert_int_equal(store_snapshot_span(snapshot).to_ns, second(70));
    replay_snapshot(f, snapshot, STORE_SPAN_ALL);
    assert_int_equal(f->events.count, 70);
    assert_int_equal(f->gaps.count, 0);
}

static void a_deleted_segment_is_a_gap_and_doubles_nothing(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &zone);
    append_seconds(f, 0, 70);
    struct store_segment deleted = segment_at(f, 2);
    assert_int_equal(store_segment_delete(f->folder, 2), 0);
    replay(f, STORE_SPAN_ALL);
    assert_one_gap(f, deleted.from_ns, deleted.to_ns, STORE_GAP_DELETED);
    assert_int_equal(count_events(f, STORE_SLICE), 40);
    assert_zone(f, true, 70);
}

static void segments_name_their_binaries_with_or_without_a_trailer(void **state)
{
    struct fixture *f = *state;
    struct store_frame frames[] = {
        {store_origin_get(f->writer, STORE_FRAME_NATIVE, "/bin/a", "aa11"), 4},
        {store_origin_get(f->writer, STORE_FRAME_NATIVE, "/bin/b", "../bb22"), 4},
        {store_origin_get(f->writer, STORE_FRAME_SCRIPT, "main", "main.py"), 0},
    };
    store_append(f->writer, &(struct store_record){.type = STORE_SLICE,
                                                   .time_ns = START_NS,
                                                   .frames = frames,
                                                   .frame_count = COUNT_OF(frames)});
    append_seconds(f, 0, 40);
    close_writer(f);
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        store_origin_release(frames[i].origin);

    for (int damaged = 0; damaged < 2; damaged++) {
        struct intern binaries = {0};
        struct store_segment segment;
        assert_int_equal(store_segment_load(f->folder, 2, &segment, &binaries), 0);
        assert_int_equal(binaries.texts.count, 0);
        assert_int_equal(store_segment_load(f->folder, 1, &segment, &binaries), 0);
        assert_int_equal(binaries.texts.count, 1);
        assert_int_equal(intern_add(&binaries, "aa11"), 0);
        assert_int_equal(segment.from_ns, second(0));
        assert_int_equal(segment.to_ns, second(30));
        intern_free(&binaries);
        flip_byte(f, 1, segment.bytes - 10);
    }
}

/* A limit on the size of files makes writes fail part-way, as a full disk does. */
static void a_full_disk_drops_counts_and_leaves_a_note(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    store_hold(f->writer, &hold, &zone);
    append_seconds(f, 0, 5);

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){segment_at(f, 1).bytes + 4, before.rlim_max});
    append_seconds(f, 5, 6);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, before.rlim_max});
    append_seconds(f, 6, 12);
    int refusal = store_seal(f->writer);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(refusal, -EFBIG);

    append_seconds(f, 12, 15);
    replay(f, STORE_SPAN_ALL);
    assert_int_equal(count_events(f, STORE_SLICE), 8);
    assert_int_equal(only_event(f, STORE_QUALITY)->values[STORE_QUALITY_SAMPLES_LOST], 7);
    assert_int_equal(only_event(f, STORE_NOTE)->time_ns, second(5));
    assert_int_equal(only_event(f, STORE_NOTE)->duration_ns, 7 * CLOCK_SECOND);
    assert_int_equal(f->gaps.count, 0);
    assert_zone(f, true, 15);
}

static void sealing_without_news_writes_nothing(void **state)
{
    struct fixture *f = *state;
    struct store_hold *hold = NULL;
    append_seconds(f, 0, 2);
    uint64_t bytes = segment_at(f, 1).bytes;
    store_advance(f->writer, second(1));
    store_release(f->writer, &hold);
    assert_int_equal(store_seal(f->writer), 0);
    assert_int_equal(segment_at(f, 1).bytes, bytes);
}

static void a_time_at_the_end_of_the_clock_cuts_one_segment_only(void **state)
{
    struct fixture *f = *state;
    append_seconds(f, 0, 1);
    store_advance(f->writer, UINT64_MAX);
    append_seconds(f, 1, 10);
    struct store_segment third;
    assert_int_equal(store_segment_load(f->folder, 3, &third, NULL), -ENOENT);
    replay(f, (struct store_span){second(0), second(10)});
    assert_int_equal(f->events.count, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_held_record_is_open_until_it_is_released),
        STORE_TEST(the_last_version_of_a_held_record_wins),
        STORE_TEST(held_records_end_with_their_writer),
        STORE_TEST(damage_neither_loses_a_held_record_nor_stretches_it),
        STORE_TEST(more_held_records_than_fit_a_frame_all_come_back),
        STORE_TEST(a_window_reads_only_its_segments),
        STORE_TEST(a_snapshot_outlives_appends_and_retention),
        STORE_TEST(a_deleted_segment_is_a_gap_and_doubles_nothing),
        STORE_TEST(segments_name_their_binaries_with_or_without_a_trailer),
        STORE_TEST(a_full_disk_drops_counts_and_leaves_a_note),
        STORE_TEST(a_time_at_the_end_of_the_clock_cuts_one_segment_only),
        STORE_TEST(sealing_without_news_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
