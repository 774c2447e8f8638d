/* Every release must read this version-1 recording as records.txt says. Never change either. */
#include <inttypes.h>

#include "tests/unit/store_fixture.h"

#define GOLDEN PROFD_SOURCE_DIR "/tests/golden/store-v1"

static void print_event(const struct fixture *f, const struct store_event *event, FILE *out)
{
    fprintf(out, "type %u pid %u tid %u at %" PRIu64 " for %" PRIu64 "%s", event->type, event->pid,
            event->tid, event->time_ns, event->duration_ns, event->open ? " open" : "");
    for (int i = 0; i < STORE_VALUES_MAX; i++)
        if (event->values[i])
            fprintf(out, " v%d=%" PRIu64, i, event->values[i]);
    for (int i = 0; i < STORE_TEXTS_MAX; i++)
        if (event->texts[i])
            fprintf(out, " t%d='%s'", i, text_of(f, event->texts[i]));
    for (uint32_t stack = event->stack; stack; stack = f->tables.stacks.items[stack].parent) {
        struct store_frame_row frame = f->tables.frames.items[f->tables.stacks.items[stack].frame];
        struct store_origin_row origin = f->tables.origins.items[frame.origin];
        fprintf(out, " <%d %s %.8s %#" PRIx64 ">", origin.kind, text_of(f, origin.name),
                text_of(f, origin.id), frame.address);
    }
}

static void the_golden_log_replays_as_it_was_written(void **state)
{
    struct fixture *f = *state;
    replay_snapshot(f, take_snapshot(f, GOLDEN "/recordings/golden1"), STORE_SPAN_ALL);
    assert_int_equal(f->gaps.count, 0);

    char actual[4096] = "", expected[4096] = "";
    FILE *out = fmemopen(actual, sizeof actual, "w");
    vec_each (event, &f->events) {
        print_event(f, event, out);
        fputc('\n', out);
    }
    fclose(out);
    int fd = open(GOLDEN "/records.txt", O_RDONLY);
    assert_true(read(fd, expected, sizeof expected - 1) > 0);
    close(fd);
    assert_string_equal(actual, expected);
}

static void the_golden_meta_loads(void **state)
{
    struct fixture *f = *state;
    struct store_meta meta;
    assert_int_equal(store_recording_find(GOLDEN, "gold", &meta, &f->error), 0);
    assert_string_equal(meta.name, "gölden");
    assert_int_equal(meta.pid, 100);
    assert_int_equal(meta.start_ns, second(0));
    assert_int_equal(meta.start_wall_ns, 1700000000 * CLOCK_SECOND);
    assert_int_equal(meta.end_ns, second(32));
    assert_int_equal(meta.interval_ns, CLOCK_MS);
    assert_int_equal(meta.samples, 4);
    assert_int_equal(meta.lost, 1);
    assert_true(meta.cpu_time && meta.keep && !meta.pinned && !meta.live && !meta.recovered);
    assert_int_equal(meta.triggers.count, 1);
    assert_string_equal(meta.triggers.items[0].reason, "slow zone");
    assert_int_equal(meta.triggers.items[0].to_ns, second(6));
    store_meta_free(&meta);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(the_golden_log_replays_as_it_was_written),
        STORE_TEST(the_golden_meta_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
