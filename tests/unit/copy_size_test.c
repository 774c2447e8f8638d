/* How much stack the perf engine has the kernel copy. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/engines/perf/copy_size.h"

enum {
    FULL = 16 << 10,
    STEP_SAMPLES = 100,
};

/* Takes steps of stacks that are so deep, and gives the size of the copy after them. */
static uint32_t run(struct perf_copy_size *size, uint32_t bytes, uint32_t depth, int steps)
{
    while (steps--) {
        for (int i = 0; i < STEP_SAMPLES; i++)
            perf_copy_size_see(size, depth < bytes ? depth : bytes);
        bytes = perf_copy_size_choose(size, bytes, FULL);
    }
    return bytes;
}

static void shallow_stacks_get_a_copy_with_a_little_to_spare(void **state)
{
    struct perf_copy_size size = {0};

    (void)state;
    assert_int_equal(run(&size, FULL, 1200, 5), FULL);
    assert_int_equal(run(&size, FULL, 1200, 1000), 3 << 10);
    assert_int_equal(run(&(struct perf_copy_size){0}, FULL, 5000, 1000), 7 << 10);
    assert_int_equal(run(&(struct perf_copy_size){0}, FULL, 11000, 1000), FULL);
}

static void a_stack_that_nears_the_end_restores_the_copy_at_once(void **state)
{
    struct perf_copy_size size = {0};

    (void)state;
    uint32_t bytes = run(&size, FULL, 1200, 10);
    perf_copy_size_see(&size, bytes - 64);
    assert_int_equal(perf_copy_size_choose(&size, bytes, FULL), FULL);
}

static void stacks_that_change_their_depth_are_cut_in_few_steps(void **state)
{
    (void)state;
    for (int phase = 1; phase <= 10000; phase *= 10) {
        struct perf_copy_size size = {0};
        uint32_t bytes = FULL;
        int cut_steps = 0;
        for (int round = 0; round < 20; round++) {
            bytes = run(&size, bytes, 500, phase);
            cut_steps += bytes < FULL;
            bytes = run(&size, bytes, 12000, 1);
        }
        assert_in_range(cut_steps, 0, 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shallow_stacks_get_a_copy_with_a_little_to_spare),
        cmocka_unit_test(a_stack_that_nears_the_end_restores_the_copy_at_once),
        cmocka_unit_test(stacks_that_change_their_depth_are_cut_in_few_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
