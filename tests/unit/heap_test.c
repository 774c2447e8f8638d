/* The heap's arithmetic: unbiased samples, the set of blocks, and any window's three answers. */
#include "tests/unit/recording_maker.h"

#include "client/heap/blocks.h"
#include "client/heap/random.h"
#include "daemon/export/view_heap.h"
#include "daemon/ingest/heap/account.h"

static void weights_are_unbiased_and_errors_are_as_stated(void **state)
{
    enum {
        INTERVAL = 4096,
        RUNS = 2000,
        BLOCKS = 200,
    };
    static const uint64_t sizes[] = {100, INTERVAL, 3 * (uint64_t)INTERVAL};
    uint64_t random = 1;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct heap_amount each = heap_amount_of(sizes[i], INTERVAL);
        double truth = (double)sizes[i] * BLOCKS, off = 0, squares = 0, stated = 0;
        for (int run = 0; run < RUNS; run++) {
            double taken = 0;
            for (int block = 0; block < BLOCKS; block++)
                taken += heap_random_distance(&random, INTERVAL) < sizes[i];
            off += taken * (double)each.bytes - truth;
            squares += pow(taken * (double)each.bytes - truth, 2);
            stated += taken * each.variance;
        }
        assert_true(fabs(off) < 3 * sqrt(stated));
        assert_true(fabs(squares / stated - 1) < 0.1);
    }
}

static void the_set_of_blocks_grows_and_forgets(void **state)
{
    enum {
        COUNT = 200000
    };

    (void)state;
    for (uint64_t i = 1; i <= COUNT; i++)
        assert_true(heap_blocks_add(i * 48));
    for (uint64_t i = 1; i <= COUNT; i++) {
        assert_false(heap_blocks_remove(i * 48 + 16));
        assert_true(heap_blocks_remove(i * 48));
        assert_false(heap_blocks_remove(i * 48));
    }
    for (uint64_t i = 1; i <= COUNT; i++)
        assert_false(heap_blocks_may_have(i * 48));
}

enum {
    SITES = 5,
    SLOTS = 40,
};

struct change {
    uint64_t time_ns;
    int64_t bytes;
    unsigned site;
};

struct changes {
    struct change *items;
    size_t count, capacity;
};

/* Each burst is within one millisecond, and none crosses the start of a tenth. */
static struct changes play(struct maker *maker, uint64_t *random, size_t bursts)
{
    struct heap_account *account = heap_account_new(maker->writer, MAKER_PID, MAKER_START_NS);
    struct {
        struct heap_site *site;
        struct change change;
    } slots[SLOTS] = {0};
    struct changes changes = {0};

    account->figures[STORE_HEAP_INTERVAL] = 1;
    for (size_t i = 0; i < bursts * 8; i++) {
        uint64_t bits = heap_random(random), time_ns = (i / 8 * 10 + 5) * MS + i % 8 * 1000;
        __typeof__(*slots) *slot = &slots[bits % SLOTS];
        struct change change = {time_ns, (int64_t)(bits >> 40) + 1, (bits >> 20) % SITES};
        if (slot->site) {
            change = (struct change){time_ns, -slot->change.bytes, slot->change.site};
            heap_account_remove(account, slot->site, heap_amount_of((uint64_t)-change.bytes, 1),
                                MAKER_START_NS + time_ns);
            slot->site = NULL;
        } else {
            struct store_frame frame = {
                store_origin_get(maker->writer, STORE_FRAME_UNKNOWN, "", NULL), change.site};
            slot->change = change;
            slot->site = heap_account_add(
                account,
                &(struct store_record){.tid = MAKER_PID, .frames = &frame, .frame_count = 1},
                heap_amount_of((uint64_t)change.bytes, 1), true, MAKER_START_NS + time_ns);
            store_origin_release(frame.origin);
        }
        vec_push(&changes, change);
    }
    heap_account_free(account, MAKER_START_NS + bursts * 10 * MS);
    return changes;
}

static void count_plainly(const struct changes *changes, struct model_window window,
                          int64_t answers[HEAP_ANSWERS][SITES])
{
    int64_t total = 0, most = -1;

    vec_each (change, changes) {
        if (change->time_ns > window.from_ns && total > most) {
            most = total;
            memcpy(answers[HEAP_PEAK], answers[HEAP_LIVE], sizeof *answers);
        }
        if (change->time_ns > window.to_ns)
            break;
        total += change->bytes;
        answers[HEAP_LIVE][change->site] += change->bytes;
        if (change->time_ns > window.from_ns && change->bytes > 0)
            answers[HEAP_ALLOCATED][change->site] += change->bytes;
    }
}

/* What the viewer is given must leave the same live. */
static void check_window(const struct model *model, const struct changes *changes,
                         struct model_window window)
{
    const struct model_thread *thread = model->processes.items->threads.items;
    struct view_allocations allocations = view_allocations_new(model, thread);
    int64_t expected[HEAP_ANSWERS][SITES] = {0}, found[HEAP_ANSWERS][SITES] = {0},
            retained[SITES] = {0};
    const struct store_tables *tables = &model->tables;

    count_plainly(changes, window, expected);
    vec_each (site, &thread->heap)
        for (int i = 0; i < HEAP_ANSWERS; i++)
            found[i][tables->frames.items[tables->stacks.items[site->stack].frame].address] =
                (int64_t)site->answers[i].bytes;
    vec_each (each, &allocations)
        retained[tables->frames.items[tables->stacks.items[each->stack].frame].address] +=
            each->bytes;
    assert_memory_equal(found, expected, sizeof found);
    assert_memory_equal(retained, expected[HEAP_LIVE], sizeof retained);
    assert_true(allocations.count < 250000);
    vec_free(&allocations);
}

static void check_windows(struct maker *maker, size_t bursts, int windows)
{
    uint64_t random = 7, end_ns = bursts * 10 * MS;

    hold(maker, NULL, STORE_THREAD, MAKER_PID, 0, 0, .texts = {"main"});
    struct changes changes = play(maker, &random, bursts);
    for (int i = 0; i < windows; i++) {
        uint64_t from = i ? heap_random(&random) % (bursts - 2) : 0;
        uint64_t to = i ? from + 1 + heap_random(&random) % (bursts - 1 - from) : bursts - 1;
        struct model_options options = {
            .window = {.from_ns = from * 10 * MS, .to_ns = to * 10 * MS}};
        check_window(maker_load(maker, end_ns, &options), &changes, options.window);
    }
    vec_free(&changes);
}

static void any_window_across_segments_has_the_plain_answers(void **state)
{
    struct maker *maker = *state;

    store_writer_limit_segments(maker->writer, 100 * MS, 0);
    check_windows(maker, 300, 100);
}

static void a_long_window_merges_its_steps_and_keeps_its_answers(void **state)
{
    check_windows(*state, 100000, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_unbiased_and_errors_are_as_stated),
        cmocka_unit_test(the_set_of_blocks_grows_and_forgets),
        MAKER_TEST(any_window_across_segments_has_the_plain_answers),
        MAKER_TEST(a_long_window_merges_its_steps_and_keeps_its_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
