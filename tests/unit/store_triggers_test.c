/* How a recording's list of triggers stays within its limit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/store/meta.h"

static bool add(struct store_meta *meta, uint64_t time_ns, uint64_t duration_ns)
{
    return store_meta_add_trigger(meta,
                                  &(struct store_trigger){time_ns, duration_ns, time_ns - 50,
                                                          time_ns + duration_ns + 50, "slow"});
}

static void a_burst_of_triggers_keeps_the_old_one_and_its_own_longest(void **state)
{
    (void)state;
    struct store_meta meta = {0};

    add(&meta, 100, 1);
    for (uint64_t time_ns = 10000; time_ns <= 20000; time_ns += 10)
        assert_false(add(&meta, time_ns, time_ns == 15000 ? 9 : 1));
    assert_int_equal(meta.triggers.count, STORE_TRIGGERS_MAX);
    assert_int_equal(meta.triggers.items[0].time_ns, 100);
    assert_int_equal(vec_last(&meta.triggers)->time_ns, 15000);
    assert_int_equal(vec_last(&meta.triggers)->to_ns, 20051);
    for (size_t i = 2; i < meta.triggers.count; i++)
        assert_true(meta.triggers.items[i].from_ns <= meta.triggers.items[i - 1].to_ns);
    store_meta_free(&meta);
}

static void past_the_limit_the_oldest_lone_trigger_goes(void **state)
{
    (void)state;
    struct store_meta meta = {0};

    for (uint64_t i = 1; i <= STORE_TRIGGERS_MAX; i++)
        assert_false(add(&meta, i * 1000, 1));
    assert_true(add(&meta, 1000000, 1));
    assert_int_equal(meta.triggers.count, STORE_TRIGGERS_MAX);
    assert_int_equal(meta.triggers.items[0].time_ns, 2000);
    assert_int_equal(vec_last(&meta.triggers)->time_ns, 1000000);
    store_meta_free(&meta);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_triggers_keeps_the_old_one_and_its_own_longest),
        cmocka_unit_test(past_the_limit_the_oldest_lone_trigger_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
