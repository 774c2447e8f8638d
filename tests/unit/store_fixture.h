/* A recording in a temporary folder, and what a replay of it gives, for the store's tests. */
#ifndef PROFD_TESTS_STORE_FIXTURE_H
#define PROFD_TESTS_STORE_FIXTURE_H

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/base/clock.h"
#include "daemon/store/catalog.h"
#include "daemon/store/reader.h"
#include "daemon/store/writer.h"

#define START_NS (1000 * CLOCK_SECOND)

struct gap {
    struct store_span span;
    enum store_gap_cause cause;
};

struct fixture {
    char data[32], *folder;
    struct store_writer *writer;
    struct error error;

    struct store_tables tables;
    VEC(struct store_event) events;
    VEC(struct gap) gaps;
};

static inline void open_writer(struct fixture *f)
{
    assert_int_equal(store_writer_open(f->folder, &f->writer), 0);
}

static inline void close_writer(struct fixture *f)
{
    if (f->writer)
        store_writer_close(f->writer);
    f->writer = NULL;
}

static inline int set_up(void **state)
{
    struct fixture *f = *state = memory_new(sizeof *f);
    snprintf(f->data, sizeof f->data, "/tmp/profd-store-XXXXXX");
    assert_non_null(mkdtemp(f->data));
    struct store_meta meta = {.id = "first", .start_ns = START_NS, .start_wall_ns = 1};
    assert_int_equal(store_recording_create(f->data, &meta, &f->error), 0);
    f->folder = store_recording_folder_new(f->data, meta.id);
    open_writer(f);
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int tear_down(void **state)
{
    struct fixture *f = *state;
    close_writer(f);
    int result = nftw(f->data, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    store_tables_free(&f->tables);
    vec_free(&f->events);
    vec_free(&f->gaps);
    free(f->folder);
    free(f);
    return result;
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline int keep_event(void *context, const struct store_event *event)
{
    vec_push(&((struct fixture *)context)->events, *event);
    return 0;
}

static inline void keep_gap(void *context, struct store_span span, enum store_gap_cause cause)
{
    vec_push(&((struct fixture *)context)->gaps, (struct gap){span, cause});
}

static inline struct store_snapshot *take_snapshot(struct fixture *f, const char *folder)
{
    struct store_snapshot *snapshot;
    assert_int_equal(store_snapshot_open(folder, &snapshot, &f->error), 0);
    return snapshot;
}

/* Closes the snapshot. */
static inline void replay_snapshot(struct fixture *f, struct store_snapshot *snapshot,
                                   struct store_span window)
{
    f->events.count = f->gaps.count = 0;
    store_tables_free(&f->tables);
    struct store_visitor visitor = {keep_event, keep_gap, f};
    assert_int_equal(store_replay(snapshot, window, &f->tables, &visitor), 0);
    store_snapshot_close(snapshot);
}

static inline void replay(struct fixture *f, struct store_span window)
{
    replay_snapshot(f, take_snapshot(f, f->folder), window);
}

static inline const char *text_of(const struct fixture *f, uint32_t string)
{
    return store_tables_text(&f->tables, string);
}

static inline size_t count_events(const struct fixture *f, uint32_t type)
{
    size_t count = 0;
    vec_each (event, &f->events)
        count += event->type == type;
    return count;
}

static inline const struct store_event *only_event(const struct fixture *f, uint32_t type)
{
    assert_int_equal(count_events(f, type), 1);
    const struct store_event *event = f->events.items;
    while (event->type != type)
        event++;
    return event;
}

static inline void assert_one_gap(const struct fixture *f, uint64_t from_ns, uint64_t to_ns,
                                  enum store_gap_cause cause)
{
    assert_int_equal(f->gaps.count, 1);
    assert_int_equal(f->gaps.items[0].cause, cause);
    assert_int_equal(f->gaps.items[0].span.from_ns, from_ns);
    assert_int_equal(f->gaps.items[0].span.to_ns, to_ns);
}

static inline uint64_t second(unsigned seconds)
{
    return START_NS + seconds * CLOCK_SECOND;
}

/* A sample for each of these seconds, each a second long, and each in a frame of its own. */
static inline void append_seconds(struct fixture *f, unsigned from, unsigned to)
{
    for (; from < to; from++) {
        store_append(f->writer, &(struct store_record){.type = STORE_SLICE,
                                                       .time_ns = second(from),
                                                       .duration_ns = CLOCK_SECOND});
        store_seal(f->writer);
    }
}

static inline struct store_segment segment_at(const struct fixture *f, uint32_t number)
{
    struct store_segment segment;
    assert_int_equal(store_segment_load(f->folder, number, &segment, NULL), 0);
    return segment;
}

static inline void flip_byte(const struct fixture *f, uint32_t number, uint64_t offset)
{
    int fd = store_segment_open(f->folder, number, O_RDWR);
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
    byte ^= 0xff;
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
    close(fd);
}

#endif
