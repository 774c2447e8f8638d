/* Pooled time, and the catches that share it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "daemon/base/clock.h"
#include "daemon/model/pools.h"

enum {
    BARE = 1,
    FIRST,
    SECOND,
    STACKS,
};

struct given {
    uint64_t ns[STACKS][WIRE_STATE_COUNT];
    uint64_t earliest_ns[STACKS];
};

static void on_slice(void *context, struct store_event *slice)
{
    struct given *given = context;

    assert_true(slice->duration_ns > 0);
    given->ns[slice->stack][slice->values[STORE_SLICE_STATE]] += slice->duration_ns;
    if (!given->earliest_ns[slice->stack])
        given->earliest_ns[slice->stack] = slice->time_ns;
}

static void add_time(struct pools *pools, uint32_t tid, enum wire_state state, uint64_t time_ns,
                     uint64_t ns)
{
    struct store_event slice = {
        .type = STORE_SLICE,
        .tid = tid,
        .stack = BARE,
        .time_ns = time_ns,
        .duration_ns = ns,
        .values = {[STORE_SLICE_STATE] = state, [STORE_SLICE_POOLED] = STORE_POOL_KERNEL}};
    assert_true(pools_add_time(pools, &slice));
}

static void add_catch(struct pools *pools, uint32_t stack, uint64_t time_ns, uint64_t weight_ns)
{
    pools_add_catch(
        pools,
        &(struct store_event){
            .type = STORE_SLICE,
            .tid = 1,
            .stack = stack,
            .time_ns = time_ns,
            .values = {
                [STORE_SLICE_STATE] = WIRE_STATE_KERNEL, [STORE_SLICE_STANDS_FOR_NS] = weight_ns}});
}

static uint64_t total_ns(const struct given *given, enum wire_state state)
{
    return given->ns[BARE][state] + given->ns[FIRST][state] + given->ns[SECOND][state];
}

static void any_catches_share_the_time_by_weight_and_keep_its_sum(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 40; run++) {
        unsigned short seed[3] = {run};
        struct given given = {0};
        struct pools pools = {.on_slice = on_slice, .context = &given};
        double first_share = erand48(seed);
        uint64_t kernel_ns = 0, preempted_ns = 0;

        for (uint64_t now_ns = CLOCK_SECOND; now_ns < 41 * CLOCK_SECOND; now_ns += 2 * CLOCK_MS) {
            uint64_t ns = 1 + (uint64_t)(erand48(seed) * 2 * CLOCK_MS);
            bool is_preempted = erand48(seed) < 0.2;
            add_time(&pools, 1, is_preempted ? WIRE_STATE_PREEMPTED : WIRE_STATE_KERNEL, now_ns,
                     ns);
            *(is_preempted ? &preempted_ns : &kernel_ns) += ns;
            /* The second is tested a third as often, and so weighs three times as much. */
            if (erand48(seed) < 0.3 * first_share)
                add_catch(&pools, FIRST, now_ns, 8 * CLOCK_MS / 3);
            if (erand48(seed) < 0.1 * (1 - first_share))
                add_catch(&pools, SECOND, now_ns, 8 * CLOCK_MS);
        }
        pools_flush(&pools);
        assert_int_equal(total_ns(&given, WIRE_STATE_KERNEL), kernel_ns);
        assert_int_equal(total_ns(&given, WIRE_STATE_PREEMPTED), preempted_ns);
        assert_true(given.ns[BARE][WIRE_STATE_KERNEL] < kernel_ns / 25);
        assert_float_equal((double)given.ns[FIRST][WIRE_STATE_KERNEL] / (double)kernel_ns,
                           first_share, 0.04);
        assert_float_equal((double)given.ns[FIRST][WIRE_STATE_PREEMPTED] / (double)preempted_ns,
                           first_share, 0.05);
    }
}

static void a_catch_takes_only_what_it_accounts_for_near_it_in_its_thread(void **state)
{
    struct given given = {0};
    struct pools pools = {.on_slice = on_slice, .context = &given};

    (void)state;
    for (uint64_t ms = 1; ms <= 1000; ms++) {
        add_time(&pools, 1, WIRE_STATE_KERNEL, ms * CLOCK_MS, CLOCK_MS);
        add_time(&pools, 2, WIRE_STATE_KERNEL, ms * CLOCK_MS, CLOCK_MS);
    }
    add_catch(&pools, FIRST, 801 * CLOCK_MS, 10 * CLOCK_MS);
    pools_flush(&pools);
    assert_in_range(given.ns[FIRST][WIRE_STATE_KERNEL], 20 * CLOCK_MS - 1, 20 * CLOCK_MS + 1);
    assert_in_range(given.earliest_ns[FIRST], 780 * CLOCK_MS, 782 * CLOCK_MS);
    assert_int_equal(total_ns(&given, WIRE_STATE_KERNEL), 2 * CLOCK_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_catches_share_the_time_by_weight_and_keep_its_sum),
        cmocka_unit_test(a_catch_takes_only_what_it_accounts_for_near_it_in_its_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
