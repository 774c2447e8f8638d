/* Writes a recording by hand, in a folder of its own, for tests of what reads one. */
#ifndef PROFD_TESTS_RECORDING_MAKER_H
#define PROFD_TESTS_RECORDING_MAKER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>

#include "daemon/base/clock.h"
#include "daemon/model/model.h"
#include "daemon/store/catalog.h"
#include "daemon/store/writer.h"

#define MS CLOCK_MS
#define MAKER_START_NS (1000 * CLOCK_SECOND)
#define MAKER_ID "made"
#define SAMPLE .values = {WIRE_STATE_USER, STORE_SLICE_SAMPLE}

enum {
    MAKER_PID = 100
};

struct maker {
    char data[32];
    struct store_writer *writer;
    struct model *model;
};

static inline int maker_set_up(void **state)
{
    struct maker *maker = *state = memory_new(sizeof *maker);
    struct store_meta meta = {.id = MAKER_ID,
                              .name = "by hand",
                              .pid = MAKER_PID,
                              .start_ns = MAKER_START_NS,
                              .start_wall_ns = 1700000000 * CLOCK_SECOND,
                              .interval_ns = MS};
    struct error error;

    snprintf(maker->data, sizeof maker->data, "/tmp/profd-made-XXXXXX");
    assert_non_null(mkdtemp(maker->data));
    assert_int_equal(store_data_folder_make(maker->data, &error), 0);
    assert_int_equal(store_recording_create(maker->data, &meta, &error), 0);
    char *folder = store_recording_folder_new(maker->data, MAKER_ID);
    assert_int_equal(store_writer_open(folder, &maker->writer), 0);
    store_advance(maker->writer, MAKER_START_NS);
    free(folder);
    return 0;
}

static inline int maker_remove(const char *path, const struct stat *status, int kind,
                               struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int maker_tear_down(void **state)
{
    struct maker *maker = *state;

    store_writer_close(maker->writer);
    model_free(maker->model);
    int result = nftw(maker->data, maker_remove, 8, FTW_DEPTH | FTW_PHYS);
    free(maker);
    return result;
}

#define MAKER_TEST(test) cmocka_unit_test_setup_teardown(test, maker_set_up, maker_tear_down)

/* The record's time counts from the start, and its pid defaults. `leaf` is called by "main". */
static inline void maker_put(struct maker *maker, const char *leaf, bool held,
                             struct store_record record)
{
    struct store_frame frames[2] = {0};
    struct store_hold *hold = NULL;

    if (leaf) {
        frames[0].origin = store_origin_get(maker->writer, STORE_FRAME_JIT, leaf, NULL);
        frames[1].origin = store_origin_get(maker->writer, STORE_FRAME_JIT, "main", NULL);
        record.frames = frames;
        record.frame_count = COUNT_OF(frames);
    }
    record.pid = record.pid ? record.pid : MAKER_PID;
    record.time_ns += MAKER_START_NS;
    if (held)
        store_hold(maker->writer, &hold, &record);
    else
        store_append(maker->writer, &record);
    store_origin_release(frames[0].origin);
    store_origin_release(frames[1].origin);
}

/* These take a record's type, tid, start and duration, and then any other fields. */
#define MAKER_RECORD(kind, thread, start_ns, length_ns, ...)                                       \
    ((struct store_record){.type = (kind),                                                         \
                           .tid = (thread),                                                        \
                           .time_ns = (start_ns),                                                  \
                           .duration_ns = (length_ns),                                             \
                           __VA_ARGS__})
#define put(maker, leaf, ...) maker_put(maker, leaf, false, MAKER_RECORD(__VA_ARGS__))
#define hold(maker, leaf, ...) maker_put(maker, leaf, true, MAKER_RECORD(__VA_ARGS__))

static inline void maker_end(struct maker *maker, uint64_t end_ns)
{
    store_advance(maker->writer, MAKER_START_NS + end_ns);
    assert_int_equal(store_seal(maker->writer), 0);
}

/* The model lasts until the next load, or the end of the test. */
static inline struct model *maker_load(struct maker *maker, uint64_t end_ns,
                                       const struct model_options *options)
{
    struct error error;

    maker_end(maker, end_ns);
    model_free(maker->model);
    assert_int_equal(model_load(maker->data, MAKER_ID, options, &maker->model, &error), 0);
    return maker->model;
}

#endif
