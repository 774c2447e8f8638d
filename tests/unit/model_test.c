/* What the model makes of a log's records. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "daemon/model/names.h"
#include "tests/unit/recording_maker.h"

#define SLEEP .values = {WIRE_STATE_IDLE, STORE_SLICE_SUSPENDED}

static struct model_thread *thread_at(const struct model *model, size_t process, size_t thread)
{
    assert_in_range(process, 0, model->processes.count - 1);
    assert_true(thread < model->processes.items[process].threads.count);
    return &model->processes.items[process].threads.items[thread];
}

static void assert_leaf(const struct model *model, uint32_t stack, const char *name)
{
    const char *library;
    assert_string_equal(
        names_plain(model, model->tables.stacks.items[stack].frame, &library).function, name);
}

static void thread_skipped_late_is_left_out_whole(void **state)
{
    put(*state, "beat", STORE_SLICE, 101, 0, 5 * MS, SAMPLE);
    put(*state, NULL, STORE_ZONE, 101, 0, 5 * MS, .texts = {"tick"});
    put(*state, NULL, STORE_THREAD, 101, 0, 9 * MS, .values = {0, 1}, .texts = {"heartbeat"});
    hold(*state, NULL, STORE_THREAD, 100, 0, 0, .texts = {"worker"});
    struct model *model = maker_load(*state, 10 * MS, NULL);

    assert_int_equal(model->processes.items[0].threads.count, 1);
    assert_string_equal(model_text(model, thread_at(model, 0, 0)->name), "worker");
    assert_int_equal(model->zones.count, 0);
}

static void reused_ids_are_separate_threads_and_processes(void **state)
{
    for (uint64_t i = 0; i < 2; i++) {
        const char *name = i ? "second" : "first";
        uint64_t start_ns = i * 50 * MS;
        put(*state, name, STORE_SLICE, 100, start_ns, 10 * MS, SAMPLE);
        put(*state, NULL, STORE_THREAD, 100, start_ns, 10 * MS, .values = {1}, .texts = {name});
        put(*state, NULL, STORE_PROCESS, 100, start_ns, 10 * MS,
            .values = {1, WIRE_ENDING_EXITED, i}, .texts = {name});
    }
    put(*state, NULL, STORE_ZONE, 100, MS, MS, .texts = {"drained late"});
    struct model *model = maker_load(*state, 100 * MS, NULL);

    assert_int_equal(model->processes.count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct model_thread *thread = thread_at(model, i, 0);
        assert_int_equal(model->processes.items[i].code, i);
        assert_int_equal(model->processes.items[i].reuse, i);
        assert_int_equal(thread->reuse, i);
        assert_int_equal(thread->slices.count, 1);
        assert_int_equal(thread->markers.count, !i);
        assert_leaf(model, thread->slices.items[0].stack, model_text(model, thread->name));
    }
}

static void process_that_is_back_after_exec_is_one_process(void **state)
{
    put(*state, NULL, STORE_PROCESS, 100, 0, 10 * MS, .values = {1, WIRE_ENDING_VANISHED},
        .texts = {"sh"});
    put(*state, NULL, STORE_PROCESS, 100, 12 * MS, 8 * MS,
        .values = {1, WIRE_ENDING_SIGNALED, SIGSEGV}, .texts = {"make"});
    put(*state, "work", STORE_SLICE, 100, 0, MS, SAMPLE);
    struct model *model = maker_load(*state, 20 * MS, NULL);
    char *ending = model_ending_new(model->processes.items);

    assert_int_equal(model->processes.count, 1);
    assert_string_equal(model_text(model, model->processes.items[0].name), "make");
    assert_string_equal(ending, "was killed by SIGSEGV (signal 11)");
    free(ending);
}

static void restart_leaves_each_thread_one_thread_and_its_gaps_one_gap(void **state)
{
    for (uint32_t pid = 100; pid < 108; pid++) {
        put(*state, NULL, STORE_THREAD, pid, 0, 100 * MS, .pid = pid, .values = {1});
        put(*state, NULL, STORE_NOTE, 0, 90 * MS, (1000 + pid) * MS, .pid = pid, .texts = {"away"});
        put(*state, NULL, STORE_THREAD, pid, 1190 * MS, 100 * MS, .pid = pid, .values = {1});
    }
    put(*state, NULL, STORE_NOTE, 0, 500 * MS, 200 * MS, .texts = {"another cause"});
    struct model *model = maker_load(*state, 1300 * MS, NULL);

    assert_int_equal(model->processes.count, 8);
    vec_each (process, &model->processes)
        assert_int_equal(process->threads.count, 1);
    assert_int_equal(model->quality.gap_ns, 1107 * MS);
    assert_int_equal(model->notes.count, 2);
}

static void figures_of_a_short_window_are_its_own(void **state)
{
    for (uint64_t ms = 0; ms < 100; ms++)
        put(*state, "work", STORE_SLICE, 100, ms * MS, MS, SAMPLE);
    put(*state, NULL, STORE_RUN, 100, 0, 100 * MS, .values = {100 * MS});
    put(*state, NULL, STORE_QUALITY, 0, 1000 * MS, 0,
        .values = {[STORE_QUALITY_SAMPLES] = 100, [STORE_QUALITY_TRUE_CPU_US] = 100000});

    for (uint64_t from_ms = 80; from_ms <= 100; from_ms += 10) {
        struct model_options options = {.window = {from_ms * MS, (from_ms + 50) * MS}};
        const uint64_t *figures = maker_load(*state, 1000 * MS, &options)->quality.figures;
        assert_int_equal(figures[STORE_QUALITY_SAMPLES], 100 - from_ms);
        assert_int_equal(figures[STORE_QUALITY_TRUE_CPU_US], (100 - from_ms) * 1000);
    }
}

static void run_pieces_join_and_are_clipped_in_proportion(void **state)
{
    put(*state, NULL, STORE_RUN, 100, 0, 10 * MS, .values = {8 * MS});
    put(*state, NULL, STORE_RUN, 100, 10 * MS, 10 * MS, .values = {6 * MS, 1, 2 * MS, 3});
    put(*state, NULL, STORE_RUN, 100, 30 * MS, 10 * MS, .values = {10 * MS});
    struct model *model =
        maker_load(*state, 40 * MS, &(struct model_options){.window = {5 * MS, 35 * MS, 0}});
    const struct model_thread *thread = thread_at(model, 0, 0);

    assert_int_equal(thread->markers.count, 2);
    assert_int_equal(thread->markers.items[0].start_ns, 5 * MS);
    assert_int_equal(thread->markers.items[0].duration_ns, 15 * MS);
    assert_int_equal(thread->markers.items[0].values[STORE_RUN_CPU_NS], 10 * MS);
    assert_int_equal(thread->markers.items[0].values[STORE_RUN_SLEPT_NS], 2 * MS);
    assert_int_equal(thread->markers.items[0].values[STORE_RUN_SLEEPS], 3);
    assert_int_equal(thread->markers.items[1].values[STORE_RUN_CPU_NS], 5 * MS);
}

static void open_sleep_lasts_until_its_thread_is_next_seen(void **state)
{
    hold(*state, "stale", STORE_SLICE, 100, 10 * MS, 0, SLEEP);
    put(*state, "work", STORE_SLICE, 100, 40 * MS, 60 * MS, SAMPLE);
    hold(*state, "deadlock", STORE_SLICE, 101, 10 * MS, 0, SLEEP);
    put(*state, "work", STORE_SLICE, 101, 10 * MS + 1, MS, SAMPLE);
    struct model *model = maker_load(*state, 100 * MS, NULL);

    assert_int_equal(thread_at(model, 0, 0)->state_ns[WIRE_STATE_IDLE], 30 * MS);
    assert_int_equal(thread_at(model, 0, 1)->state_ns[WIRE_STATE_IDLE], 90 * MS);
    assert_true(thread_at(model, 0, 1)->markers.items[0].open);

    model = maker_load(*state, 100 * MS, &(struct model_options){.window.last_ns = 20 * MS});
    assert_int_equal(thread_at(model, 0, 0)->state_ns[WIRE_STATE_IDLE], 0);
    assert_int_equal(thread_at(model, 0, 1)->state_ns[WIRE_STATE_IDLE], 20 * MS);
}

static void sleep_inside_a_lock_wait_is_lock_and_lends_its_stack(void **state)
{
    put(*state, "poll", STORE_SLICE, 100, 0, 10 * MS, SLEEP);
    put(*state, "futex", STORE_SLICE, 100, 11 * MS, 48 * MS, SLEEP);
    put(*state, NULL, STORE_LOCK_WAIT, 100, 10 * MS, 50 * MS, .values = {0x1000, 101});
    struct model *model = maker_load(*state, 60 * MS, NULL);
    const struct model_thread *thread = thread_at(model, 0, 0);

    assert_int_equal(thread->state_ns[WIRE_STATE_IDLE], 10 * MS);
    assert_int_equal(thread->state_ns[WIRE_STATE_LOCK], 48 * MS);
    assert_int_equal(thread->markers.items[1].type, STORE_LOCK_WAIT);
    assert_leaf(model, thread->markers.items[1].stack, "futex");
    assert_int_equal(model->locks.items[0].total_ns, 50 * MS);
}

static void late_name_applies_to_its_own_process_only(void **state)
{
    struct maker *maker = *state;
    struct store_frame frame = {store_origin_get(maker->writer, STORE_FRAME_UNKNOWN, "", NULL), 77};

    for (uint32_t pid = 100; pid <= 200; pid += 100)
        put(maker, NULL, STORE_SLICE, pid, 0, MS, SAMPLE, .pid = pid, .frames = &frame,
            .frame_count = 1);
    put(maker, NULL, STORE_LATE_NAME, 100, 2 * MS, 0, .values = {77}, .texts = {"compiled"});
    store_origin_release(frame.origin);
    struct model *model = maker_load(maker, 2 * MS, NULL);

    assert_leaf(model, thread_at(model, 0, 0)->slices.items[0].stack, "compiled");
    assert_leaf(model, thread_at(model, 1, 0)->slices.items[0].stack, "[unknown]");
}

static void thinning_spares_rare_zones_and_totals_stay_exact(void **state)
{
    enum {
        MANY = 700000,
        BUDGET = 2000
    };
    char message[16];

    for (uint64_t i = 0; i < MANY; i++) {
        snprintf(message, sizeof message, "%lu", i);
        put(*state, NULL, STORE_ZONE, 100, i * 1000, 500, .texts = {"tiny", "", "", message});
        if (i % (MANY / 10) == 0)
            put(*state, NULL, STORE_ZONE, 100, i * 1000, MS, .texts = {"rare"});
    }
    struct model *model =
        maker_load(*state, MANY * 1000ull, &(struct model_options){.max_markers = BUDGET});
    size_t rare = 0, early = 0;

    vec_each (marker, &thread_at(model, 0, 0)->markers) {
        rare += marker->duration_ns == MS;
        early += marker->start_ns < MANY * 500ull;
        if (marker->duration_ns != MS)
            assert_int_equal(
                strtoull(model_text(model, marker->texts[STORE_ZONE_MESSAGE]), NULL, 10) * 1000,
                marker->start_ns);
    }
    assert_int_equal(rare, 10);
    assert_in_range(model->markers_kept, BUDGET / 3, BUDGET);
    assert_in_range(early * 100 / model->markers_kept, 44, 56);
    assert_int_equal(model->zones.items[0].count, MANY);
    assert_int_equal(model->zones.items[0].total_ns, MANY * 500ull);
    /* Most messages of the zones that went are gone too. */
    assert_true(model->tables.strings.numbers.count < MANY * 2 / 3);
}

static void slices_past_the_bound_keep_their_shares(void **state)
{
    for (uint64_t i = 0; i < 50000; i++)
        put(*state, i % 10 < 7 ? "hot" : "cold", STORE_SLICE, 100, i * MS, MS, SAMPLE);
    struct model *model =
        maker_load(*state, 50000 * MS, &(struct model_options){.max_slices = 5000});
    const struct model_thread *thread = thread_at(model, 0, 0);
    uint64_t hot_ns = 0;
    const char *library;

    vec_each (slice, &thread->slices)
        if (*names_plain(model, model->tables.stacks.items[slice->stack].frame, &library)
                 .function == 'h')
            hot_ns += slice->duration_ns;
    assert_true(thread->slices.count <= 5000 && model->grain_ns > MS);
    assert_in_range(thread->state_ns[WIRE_STATE_USER], 49800 * MS, 50200 * MS);
    assert_in_range(hot_ns, 34800 * MS, 35200 * MS);
    assert_int_equal(model->quality.running_samples, 50000);
}

static void long_counter_is_thinned_and_keeps_its_last_level(void **state)
{
    enum {
        POINTS = 500002
    };

    hold(*state, NULL, STORE_THREAD, 100, 0, 0, .texts = {"worker"});
    for (uint64_t i = 0; i < POINTS; i++) {
        double level = (double)i;
        struct store_record record = MAKER_RECORD(STORE_COUNTER, 100, i * 1000, 0, .texts = {"n"});
        memcpy(record.values, &level, sizeof level);
        maker_put(*state, NULL, false, record);
    }
    struct model *model = maker_load(*state, POINTS * 1000ull, NULL);
    const struct model_track *track = model->processes.items[0].tracks.items;

    assert_in_range(track->points.count, POINTS / 8, POINTS / 2);
    assert_true(vec_last(&track->points)->level == POINTS - 1);
}

static void window_past_the_end_is_refused(void **state)
{
    struct maker *maker = *state;
    struct error error;

    put(maker, "work", STORE_SLICE, 100, 0, MS, SAMPLE);
    maker_end(maker, 10 * MS);
    assert_int_equal(model_load(maker->data, MAKER_ID,
                                &(struct model_options){.window.from_ns = 10 * MS}, &maker->model,
                                &error),
                     -ERANGE);
    assert_non_null(strstr(error.text, "10 ms"));
}

static void assert_warning(struct quality quality, const char *words)
{
    json_t *warnings = quality_warnings_new(&quality);

    assert_int_equal(json_array_size(warnings), words != NULL);
    if (words)
        assert_non_null(strstr(json_string_value(json_array_get(warnings, 0)), words));
    json_decref(warnings);
}

static void only_poor_figures_raise_warnings(void **state)
{
    const struct quality good = {
        .engines = {WIRE_ENGINE_PERF},
        .interval_ns = MS,
        .duration_ns = CLOCK_SECOND,
        .figures = {[STORE_QUALITY_SAMPLES] = 1000, [STORE_QUALITY_TRUE_CPU_US] = 1000000},
        .running_samples = 1000,
        .sampled_ns = CLOCK_SECOND,
        .cpu.ns[EXPLAINED] = CLOCK_SECOND};
    const struct {
        enum store_figure figure;
        uint64_t fine, poor;
        const char *words;
    } cases[] = {
        {STORE_QUALITY_SAMPLES_LOST, 5, 250, "20% of the samples were lost"},
        {STORE_QUALITY_STACKS_CUT, 15, 100, "--stack-size"},
        {STORE_QUALITY_TRUE_CPU_US, 1050000, 1500000, "own clocks"},
        {STORE_QUALITY_SAMPLER_CPU_US, 20000, 400000, "profd itself"},
        {STORE_QUALITY_ZONES_LOST, 0, 3, "3 zones"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quality quality = good;
        quality.figures[cases[i].figure] = cases[i].fine;
        assert_warning(quality, NULL);
        quality.figures[cases[i].figure] = cases[i].poor;
        assert_warning(quality, cases[i].words);
    }
}

static void warning_names_the_cure_for_its_cause(void **state)
{
    struct quality slow = {.engines = {WIRE_ENGINE_TIMER},
                           .interval_ns = MS,
                           .running_samples = 250,
                           .sampled_ns = CLOCK_SECOND};
    struct quality blind = {.engines = {WIRE_ENGINE_POLL},
                            .cpu.ns[UNEXPLAINED_NO_STACK] = CLOCK_SECOND};
    struct quality cut = {
        .figures = {[STORE_QUALITY_SAMPLES] = 100, [STORE_QUALITY_STACKS_CUT] = 50},
        .truncations[TRUNCATION_NO_CALLER] = 20};

    (void)state;
    assert_warning(slow, "250 Hz of the 1000 Hz");
    slow.default_rate = true;
    assert_warning(slow, NULL);
    assert_warning(blind, "--engine pause");
    assert_warning(cut, "frame pointers");
    cut.truncations[TRUNCATION_TOO_DEEP] = 30;
    assert_warning(cut, "inverted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MAKER_TEST(thread_skipped_late_is_left_out_whole),
        MAKER_TEST(reused_ids_are_separate_threads_and_processes),
        MAKER_TEST(process_that_is_back_after_exec_is_one_process),
        MAKER_TEST(restart_leaves_each_thread_one_thread_and_its_gaps_one_gap),
        MAKER_TEST(figures_of_a_short_window_are_its_own),
        MAKER_TEST(run_pieces_join_and_are_clipped_in_proportion),
        MAKER_TEST(open_sleep_lasts_until_its_thread_is_next_seen),
        MAKER_TEST(sleep_inside_a_lock_wait_is_lock_and_lends_its_stack),
        MAKER_TEST(late_name_applies_to_its_own_process_only),
        MAKER_TEST(thinning_spares_rare_zones_and_totals_stay_exact),
        MAKER_TEST(slices_past_the_bound_keep_their_shares),
        MAKER_TEST(long_counter_is_thinned_and_keeps_its_last_level),
        MAKER_TEST(window_past_the_end_is_refused),
        cmocka_unit_test(only_poor_figures_raise_warnings),
        cmocka_unit_test(warning_names_the_cure_for_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
