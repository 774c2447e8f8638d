/* When a runtime's memory is read in place. With no such thread, every other read fails. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/cpu/cpu.h"
#include "client/scripts/memory.h"

static struct script_memory memory;
static _Alignas(CPU_PAGE_MIN) uint8_t pages[SCRIPT_PAGES_MAX + 1][CPU_PAGE_MIN];

static void begin(bool is_frozen)
{
    script_memory_begin(&memory, -1);
    memory.is_frozen = is_frozen;
}

static bool can_read(size_t page, size_t offset)
{
    uint64_t word = 0;
    return script_memory_read(&memory, (uintptr_t)pages[page] + offset, &word, sizeof word) ==
           sizeof word;
}

static void only_within_a_known_page(void **state)
{
    uint8_t byte = 0;

    (void)state;
    begin(true);
    pages[1][7] = 42;
    script_memory_know_page(&memory, (uintptr_t)&pages[1][64]);
    assert_int_equal(script_memory_read(&memory, (uintptr_t)&pages[1][7], &byte, 1), 1);
    assert_int_equal(byte, 42);
    assert_true(can_read(1, CPU_PAGE_MIN - 8));
    assert_false(can_read(1, CPU_PAGE_MIN - 7));
    assert_false(can_read(0, CPU_PAGE_MIN - 1));
    assert_false(can_read(2, 0));
}

static void only_while_it_is_frozen(void **state)
{
    (void)state;
    begin(false);
    script_memory_know_page(&memory, (uintptr_t)pages[0]);
    assert_false(can_read(0, 0));
    begin(true);
    script_memory_know_page(&memory, (uintptr_t)pages[0]);
    begin(true);
    assert_false(can_read(0, 0));
}

static void pages_past_the_limit_are_left_to_the_kernel(void **state)
{
    (void)state;
    begin(true);
    for (size_t i = 0; i <= SCRIPT_PAGES_MAX; i++)
        script_memory_know_page(&memory, (uintptr_t)pages[i]);
    assert_true(can_read(SCRIPT_PAGES_MAX - 1, 0));
    assert_false(can_read(SCRIPT_PAGES_MAX, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_within_a_known_page),
        cmocka_unit_test(only_while_it_is_frozen),
        cmocka_unit_test(pages_past_the_limit_are_left_to_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
