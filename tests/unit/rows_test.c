/* Rows keep the shares of the slices that they stand for, in order and within the budget. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/base/clock.h"
#include "daemon/export/rows.h"

#define MS CLOCK_MS

enum {
    STACKS = 40
};

struct fixture {
    struct model_thread thread;
    struct model_process process;
    struct model model;
    struct rows rows;
    struct rows_plan plan;
};

static void add(struct fixture *fixture, uint64_t duration_ns, uint32_t stack,
                enum wire_state state)
{
    vec_push(&fixture->thread.slices, (struct model_slice){.start_ns = fixture->model.to_ns,
                                                           .duration_ns = duration_ns,
                                                           .stack = stack,
                                                           .state = state});
    fixture->model.to_ns += duration_ns;
}

static void lay_out(struct fixture *fixture, size_t budget, bool weighted)
{
    fixture->process.threads.items = &fixture->thread;
    fixture->model.processes.items = &fixture->process;
    fixture->process.threads.count = fixture->model.processes.count = 1;
    fixture->model.grain_ns = MS;
    fixture->plan = rows_plan(&fixture->model, budget, weighted);
    rows_make(&fixture->rows, &fixture->plan, &fixture->thread);
    assert_true(fixture->rows.count <= budget);
    for (size_t i = 0; i < fixture->rows.count; i++)
        assert_in_range(fixture->rows.items[i].time_ns, i ? fixture->rows.items[i - 1].time_ns : 0,
                        fixture->model.to_ns - 1);
}

static struct row row_at(const struct fixture *fixture, size_t index)
{
    assert_true(index < fixture->rows.count);
    return index < fixture->rows.count && fixture->rows.items ? fixture->rows.items[index]
                                                              : (struct row){0};
}

static void clear(struct fixture *fixture)
{
    vec_free(&fixture->thread.slices);
    vec_free(&fixture->rows);
    *fixture = (struct fixture){0};
}

/* A stack of 0 stands for any. */
static uint64_t rows_ns(const struct fixture *fixture, uint32_t stack, enum wire_state state)
{
    uint64_t ns = 0;
    vec_each (row, &fixture->rows)
        if (row->state == state && (!stack || row->stack == stack))
            ns += row->weight * fixture->plan.interval_ns;
    return ns;
}

static uint64_t slices_ns(const struct fixture *fixture, uint32_t stack, enum wire_state state)
{
    uint64_t ns = 0;
    vec_each (slice, &fixture->thread.slices)
        if (slice->state == state && (!stack || slice->stack == stack))
            ns += slice->duration_ns;
    return ns;
}

static void assert_true_shares(const struct fixture *fixture)
{
    uint64_t cpu_ns = 0, interval_ns = fixture->plan.interval_ns;

    for (enum wire_state state = 0; state < WIRE_STATE_COUNT; state++)
        for (uint32_t stack = 0; stack <= STACKS; stack++)
            assert_in_range(rows_ns(fixture, stack, state) + interval_ns,
                            slices_ns(fixture, stack, state) + 1,
                            slices_ns(fixture, stack, state) + 2 * interval_ns - 1);
    vec_each (row, &fixture->rows)
        cpu_ns += row->cpu_ns;
    assert_int_equal(cpu_ns, slices_ns(fixture, 0, WIRE_STATE_USER) +
                                 slices_ns(fixture, 0, WIRE_STATE_KERNEL));
}

static void any_slices_keep_each_share_to_within_one_row(void **state)
{
    static const long longest_ns[] = {100000, 1000000, 5000000, 300000000};
    unsigned short seed[3] = {1, 2, 3};
    struct fixture fixture = {0};

    (void)state;
    for (uint32_t round = 0; round < 60; round++) {
        fixture.thread.tid = round;
        for (int i = 0; i < 500; i++) {
            long duration_ns = 1 + nrand48(seed) % longest_ns[nrand48(seed) % (1 + round % 4)];
            uint32_t stack = 1 + (uint32_t)(nrand48(seed) % STACKS);
            add(&fixture, (uint64_t)duration_ns, stack, nrand48(seed) % WIRE_STATE_COUNT);
        }
        lay_out(&fixture, ROWS_BUDGET, false);
        assert_true_shares(&fixture);
        lay_out(&fixture, 300, true);
        assert_true_shares(&fixture);
        clear(&fixture);
    }
}

static void work_with_the_period_of_an_interval_does_not_alias(void **state)
{
    struct fixture fixture = {0};
    size_t running = 0;

    (void)state;
    for (int i = 0; i < 1000; i++) {
        add(&fixture, MS / 5, 1, WIRE_STATE_USER);
        add(&fixture, MS - MS / 5, 2, WIRE_STATE_IDLE);
    }
    lay_out(&fixture, ROWS_BUDGET, false);
    assert_int_equal(fixture.rows.count, 1000);
    for (size_t i = 0; i < 1000; i++) {
        running += row_at(&fixture, i).state == WIRE_STATE_USER;
        assert_in_range(running * 5 + 10, i, i + 20);
        assert_in_range(row_at(&fixture, i).time_ns / MS + 3, i, i + 6);
    }
    clear(&fixture);
}

static void threads_briefer_than_an_interval_add_up(void **state)
{
    struct fixture fixture = {0};
    uint64_t ns[2] = {0};

    (void)state;
    for (uint32_t tid = 1; tid <= 1000; tid++) {
        fixture.thread.tid = tid;
        add(&fixture, MS / 10, 1, WIRE_STATE_USER);
        add(&fixture, 3 * MS / 10, 2, WIRE_STATE_USER);
        lay_out(&fixture, ROWS_BUDGET, false);
        ns[0] += rows_ns(&fixture, 1, WIRE_STATE_USER);
        ns[1] += rows_ns(&fixture, 2, WIRE_STATE_USER);
        clear(&fixture);
    }
    assert_in_range(ns[0], 95 * MS, 105 * MS);
    assert_in_range(ns[1], 295 * MS, 305 * MS);
}

static void long_sleeps_fold_before_any_sample_is_thinned(void **state)
{
    struct fixture fixture = {0};

    (void)state;
    add(&fixture, 500 * MS, 1, WIRE_STATE_USER);
    add(&fixture, 60000 * MS, 2, WIRE_STATE_IDLE);
    add(&fixture, 500 * MS, 1, WIRE_STATE_USER);
    lay_out(&fixture, 1005, false);
    assert_true(fixture.plan.folded && fixture.plan.interval_ns == MS);
    assert_int_equal(fixture.rows.count, 1002);
    assert_int_equal(row_at(&fixture, 500).time_ns, 500 * MS);
    assert_int_equal(row_at(&fixture, 501).time_ns, 60499 * MS);

    lay_out(&fixture, 300, false);
    assert_int_equal(fixture.plan.interval_ns, 4 * MS);
    assert_int_equal(rows_ns(&fixture, 1, WIRE_STATE_USER), 1000 * MS);
    clear(&fixture);
}

static void gap_has_an_empty_row_at_each_edge(void **state)
{
    struct fixture fixture = {0};

    (void)state;
    add(&fixture, 2 * MS, 1, WIRE_STATE_USER);
    fixture.model.to_ns = 1000 * MS;
    add(&fixture, MS, 1, WIRE_STATE_USER);
    lay_out(&fixture, ROWS_BUDGET, false);
    assert_int_equal(fixture.rows.count, 5);
    assert_true(!row_at(&fixture, 2).stack && row_at(&fixture, 2).time_ns == 2 * MS);
    assert_true(!row_at(&fixture, 3).stack && row_at(&fixture, 3).time_ns == 999 * MS);
    clear(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_slices_keep_each_share_to_within_one_row),
        cmocka_unit_test(work_with_the_period_of_an_interval_does_not_alias),
        cmocka_unit_test(threads_briefer_than_an_interval_add_up),
        cmocka_unit_test(long_sleeps_fold_before_any_sample_is_thinned),
        cmocka_unit_test(gap_has_an_empty_row_at_each_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
