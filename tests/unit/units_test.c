/* Durations, sizes and counts as people type them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/base/units.h"

typedef int parser(const char *text, uint64_t *value, struct error *error);

static void expect(parser *parse, const char *text, uint64_t expected)
{
    struct error error;
    uint64_t value = 0;
    if (parse(text, &value, &error) < 0)
        fail_msg("%s", error.text);
    assert_int_equal(value, expected);
}

static void expect_refused(parser *parse, const char *const *texts)
{
    for (; *texts; texts++) {
        struct error error;
        uint64_t value;
        if (parse(*texts, &value, &error) == 0)
            fail_msg("'%s' was taken as %" PRIu64, *texts, value);
        assert_non_null(strstr(error.text, "write it like"));
    }
}

static void durations_are_read_as_people_type_them(void **state)
{
    (void)state;
    expect(units_parse_duration, "1.5s", 1500 * CLOCK_MS);
    expect(units_parse_duration, " 500 MS\r\n", 500 * CLOCK_MS);
    expect(units_parse_duration, "10", 10 * CLOCK_SECOND);
    expect(units_parse_duration, ".25", 250 * CLOCK_MS);
    expect(units_parse_duration, "2 Hours", 7200 * CLOCK_SECOND);
    expect(units_parse_duration, "1h30m", 5400 * CLOCK_SECOND);
    expect(units_parse_duration, "1 min 5 s", 65 * CLOCK_SECOND);
    expect(units_parse_duration, "200\xc2\xb5s", 200000);
}

static void sizes_and_counts_are_read_as_people_type_them(void **state)
{
    (void)state;
    expect(units_parse_size, "16K", 16384);
    expect(units_parse_size, "2 GiB", 2ull << 30);
    expect(units_parse_size, "1.5gb", 3ull << 29);
    expect(units_parse_size, "4096", 4096);
    expect(units_parse_count, "10 kHz", 10000);
    expect(units_parse_count, "1,000", 1000);
    expect(units_parse_count, "2.5k", 2500);
}

static void what_is_ambiguous_or_too_large_is_refused(void **state)
{
    (void)state;
    expect_refused(units_parse_duration,
                   (const char *[]){"", "s", "-1s", "1,5s", "1h30", "1 2", "1e3", "nan", "1.2.3s",
                                    "10 months", "9999999999999h", NULL});
    expect_refused(units_parse_size,
                   (const char *[]){"G", "1,5G", "2G 1M", "2 gigs", "99999999T", "0x10", NULL});
    expect_refused(units_parse_count, (const char *[]){"1.5", "1,5", "-3", "10x", NULL});
}

static void what_is_printed_reads_back_to_three_digits(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int i = 0; i < 5000; i++) {
        uint64_t value = (uint64_t)rand_r(&seed) << 24 >> rand_r(&seed) % 54, again;
        struct error error;
        char *exact = memory_printf("%" PRIu64 "ns", value);

        expect(units_parse_duration, exact, value);
        free(exact);
        assert_int_equal(units_parse_duration(units_duration_text(value).text, &again, &error), 0);
        assert_in_range(again, value - value / 100, value + value / 100);
        assert_int_equal(units_parse_size(units_size_text(value).text, &again, &error), 0);
        assert_in_range(again, value - value / 100, value + value / 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(sizes_and_counts_are_read_as_people_type_them),
        cmocka_unit_test(what_is_ambiguous_or_too_large_is_refused),
        cmocka_unit_test(what_is_printed_reads_back_to_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
