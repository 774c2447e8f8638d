/* When the perf engine backs off from a target that switches often, and when it comes back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/engines/perf/backoff.h"
#include "client/os/clock.h"

struct target {
    struct backoff backoff;
    struct backoff_reading totals;
};

/* Busy for so long, with a reading every millisecond. Returns whether it is then backed off. */
static bool run(struct target *target, unsigned ms, unsigned switches_a_ms)
{
    for (; ms; ms--) {
        target->totals.time_ns += OS_MS;
        target->totals.cpu_ns += OS_MS;
        target->totals.switches += switches_a_ms;
        backoff_judge(&target->backoff, target->totals);
    }
    return target->backoff.is_on;
}

static void target_that_only_switches_is_spared_soon_and_until_it_calms(void **state)
{
    (void)state;
    struct target target = {0};

    assert_true(run(&target, 10, 300));
    assert_true(run(&target, 3000, 300));
    assert_false(run(&target, 2000, 1));
}

static void calm_target_may_burst_but_not_go_on(void **state)
{
    (void)state;
    struct target target = {0};

    for (int bursts = 0; bursts < 5; bursts++) {
        assert_false(run(&target, 1000, 2));
        assert_false(run(&target, 100, 100));
    }
    assert_true(run(&target, 150, 100));
}

static void busy_server_is_followed_again_after_a_burst(void **state)
{
    (void)state;
    struct target target = {0};

    assert_true(run(&target, 50, 60));
    assert_false(run(&target, 1100, 30));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(target_that_only_switches_is_spared_soon_and_until_it_calms),
        cmocka_unit_test(calm_target_may_burst_but_not_go_on),
        cmocka_unit_test(busy_server_is_followed_again_after_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
