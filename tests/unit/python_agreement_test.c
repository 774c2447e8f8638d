/* What two copies of a running Python's frames may be taken to show. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "client/scripts/python/agreement.h"

static const struct python_layout scattered, side_by_side = {.thread.chunk = 232};
static struct python_history history;
static struct python_stack before, after;

/* A letter for each function, leaf first. A capital one is at another instruction. */
static void make(struct python_stack *stack, const char *letters)
{
    stack->count = strlen(letters);
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t function = letters[i] % 32u;
        stack->frames[i] = (struct python_frame){.address = 512 * function,
                                                 .previous = 512ul * (letters[i + 1] % 32u),
                                                 .code = function,
                                                 .instruction = letters[i] < 'a',
                                                 .is_generator = letters[i] == 'g'};
    }
}

static size_t agreed(const struct python_layout *layout, const char *first, const char *second)
{
    make(&before, first);
    make(&after, second);
    return python_count_agreed(layout, &history, &before, &after);
}

static int forget(void **state)
{
    (void)state;
    memset(&history, 0, sizeof history);
    return 0;
}

static void a_caller_that_has_moved_on_ends_the_stack(void **state)
{
    (void)state;
    assert_int_equal(agreed(&side_by_side, "cba", "Cba"), 3);
    assert_int_equal(agreed(&side_by_side, "cba", "cBa"), 2);
    assert_int_equal(agreed(&side_by_side, "cba", "dba"), 2);
}

static void in_3_10_it_only_loses_its_line(void **state)
{
    (void)state;
    assert_int_equal(agreed(&scattered, "cba", "CBa"), 3);
    assert_int_equal(after.frames[0].instruction, 1);
    assert_in_range(after.frames[1].instruction, 1 << 24, UINT32_MAX / 2);
    assert_int_equal(after.frames[2].instruction, 0);
}

static void a_link_that_often_changes_is_doubted_until_it_settles(void **state)
{
    (void)state;
    for (int i = 0; i < 100; i++) {
        assert_int_equal(agreed(&scattered, "cvxa", "cvya"), 0);
        assert_int_equal(agreed(&scattered, "cvxa", "cvxa"), 0);
    }
    assert_int_equal(agreed(&scattered, "xa", "xa"), 2);
    for (int i = 0; i < 300; i++)
        agreed(&scattered, "cvxa", "cvxa");
    assert_int_equal(agreed(&scattered, "cvxa", "cvxa"), 4);
}

static void a_stall_costs_only_stacks_with_a_shared_function(void **state)
{
    (void)state;
    assert_int_equal(agreed(&scattered, "vxa", "vxa"), 3);
    assert_int_equal(agreed(&scattered, "vya", "vya"), 3);
    history.plan.was_stalled = true;
    assert_int_equal(agreed(&scattered, "vya", "vya"), 0);
    assert_int_equal(agreed(&scattered, "ya", "ya"), 2);
}

static void a_generator_is_no_root(void **state)
{
    (void)state;
    assert_int_equal(agreed(&scattered, "cg", "cg"), 0);
    assert_int_equal(agreed(&side_by_side, "cg", "cg"), 0);
    assert_int_equal(agreed(&side_by_side, "cga", "cga"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_caller_that_has_moved_on_ends_the_stack, forget),
        cmocka_unit_test_setup(in_3_10_it_only_loses_its_line, forget),
        cmocka_unit_test_setup(a_link_that_often_changes_is_doubted_until_it_settles, forget),
        cmocka_unit_test_setup(a_stall_costs_only_stacks_with_a_shared_function, forget),
        cmocka_unit_test_setup(a_generator_is_no_root, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
