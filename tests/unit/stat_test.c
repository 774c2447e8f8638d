/* The spreads and the self-checks of `profd stat`, on runs with made-up figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "daemon/base/clock.h"
#include "daemon/model/stat_checks.h"

#define CPU (1u << STORE_COUNTER_CPU_NS)
#define CYCLES (1u << STORE_COUNTER_CYCLES)

static void add_run(struct stat_runs *stat, enum stat_mode mode, struct stat_sums sums)
{
    struct stat_run *run = vec_push(&stat->runs, (struct stat_run){.mode = mode});
    intern_add(&stat->names, "gc");
    vec_push(&run->zones, sums);
}

static void times_come_from_plain_runs_alone(void **state)
{
    struct stat_runs stat = {0};
    const uint64_t totals[] = {40, 10, 30, 20};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        add_run(&stat, STAT_PLAIN, (struct stat_sums){.total_ns = totals[i]});
        add_run(
            &stat, STAT_COUNTED,
            (struct stat_sums){.total_ns = 999, .asked = CPU | CYCLES, .missing = i ? 0 : CYCLES});
    }
    struct stat_spread total = stat_spread_of(&stat, 0, STAT_TOTAL_NS);
    assert_true(total.min == 10 && total.median == 25 && total.max == 40);
    assert_int_equal(stat_spread_of(&stat, 0, STAT_COUNTERS + STORE_COUNTER_CYCLES).state,
                     STAT_UNAVAILABLE);
    assert_int_equal(stat_spread_of(&stat, 0, STAT_COUNTERS + STORE_COUNTER_FAULTS).state,
                     STAT_NOT_ASKED);
    stat_free(&stat);
}

static void figures_that_disagree_raise_one_warning_each(void **state)
{
    static const struct {
        uint64_t wall_ms, cpu_ms, million_cycles;
        uint32_t flags;
        const char *warning;
    } cases[] = {
        {100, 99, 300, 0, NULL},
        {100, 190, 600, 1u << STORE_COUNTER_WHOLE_PROCESS, NULL},
        {100, 190, 600, 0, "one of the clocks is wrong"},
        {100, 50, 150, 0, "on a CPU for 50% of its wall time"},
        {100, 100, 10, 0, "0.10 GHz"},
        {100, 100, 2000, 0, "20.00 GHz"},
        {300, 300, 900, 0, "3.0 times as long with counters on"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stat_runs stat = {0};
        struct stat_sums counted = {.counted_ns = cases[i].wall_ms * CLOCK_MS,
                                    .asked = CPU | CYCLES | cases[i].flags};
        counted.counters[STORE_COUNTER_CPU_NS] = cases[i].cpu_ms * CLOCK_MS;
        counted.counters[STORE_COUNTER_CYCLES] = cases[i].million_cycles * 1000000;
        add_run(&stat, STAT_PLAIN, (struct stat_sums){.total_ns = 100 * CLOCK_MS});
        add_run(&stat, STAT_COUNTED, counted);
        json_t *warnings = stat_warnings_new(&stat);
        assert_int_equal(json_array_size(warnings), cases[i].warning != NULL);
        if (cases[i].warning)
            assert_non_null(
                strstr(json_string_value(json_array_get(warnings, 0)), cases[i].warning));
        json_decref(warnings);
        stat_free(&stat);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_come_from_plain_runs_alone),
        cmocka_unit_test(figures_that_disagree_raise_one_warning_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
