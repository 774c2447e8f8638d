/* The line tables of CPython: random ones are encoded here, and must read back line for line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/ingest/script_lines.h"

enum {
    ROUNDS = 500,
    ENTRIES = 40,
    FIRST_LINE = 100000,
};

static unsigned short seed[3] = {3, 1, 1};

static int below(int limit)
{
    return (int)(nrand48(seed) % limit);
}

/* Each appends an entry of so many instructions, moves the line, and returns the entry's. */
typedef uint32_t encoder(struct bytes *table, int instructions, int *line);

static uint32_t put_pair(struct bytes *table, int instructions, int *line)
{
    int change = below(256) - 128;

    vec_push(table, (uint8_t)(2 * instructions));
    vec_push(table, (uint8_t)change);
    return change == -128 ? 0 : (uint32_t)(*line += change);
}

static uint32_t put_location(struct bytes *table, int instructions, int *line)
{
    static const int column_bytes[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 0, 3, 0};
    int kind = below(16), change = kind >= 10 && kind <= 12 ? kind - 10 : 0;

    vec_push(table, (uint8_t)(0x80 | kind << 3 | (instructions - 1)));
    if (kind == 13 || kind == 14) {
        change = below(4200) - 2100;
        int value = change < 0 ? -change << 1 | 1 : change << 1;
        for (; value >= 64; value >>= 6)
            vec_push(table, (uint8_t)(64 | value % 64));
        vec_push(table, (uint8_t)value);
    }
    for (int i = 0; i < column_bytes[kind]; i++)
        vec_push(table, (uint8_t)below(64));
    return kind == 15 ? 0 : (uint32_t)(*line += change);
}

static struct script_lines decode(uint32_t format, const struct bytes *table, size_t size)
{
    return script_lines_new(
        format, (struct bytes_reader){.at = table->items, .end = table->items + size}, FIRST_LINE);
}

static void check_round_trips(uint32_t format, encoder *put)
{
    for (int round = 0; round < ROUNDS; round++) {
        VEC(uint32_t) expected = {0};
        struct bytes table = {0};
        int line = FIRST_LINE;

        for (int entry = 0; entry < ENTRIES; entry++) {
            int instructions = 1 + below(8);
            uint32_t own_line = put(&table, instructions, &line);
            while (instructions--)
                vec_push(&expected, own_line);
        }
        struct script_lines lines = decode(format, &table, table.count);
        for (uint32_t i = 0; i <= expected.count; i++)
            assert_int_equal(script_lines_at(&lines, 2 * i),
                             i < expected.count ? expected.items[i] : 0);
        vec_free(&lines);

        /* A table that was cut short says nothing of the last instructions. */
        lines = decode(format, &table, (size_t)below((int)table.count - 8));
        assert_int_equal(script_lines_at(&lines, 2 * (uint32_t)expected.count - 2), 0);
        vec_free(&lines);
        vec_free(&table);
        vec_free(&expected);
    }
}

static void tables_of_3_10_read_back(void **state)
{
    (void)state;
    check_round_trips(WIRE_LINES_PYTHON_3_10, put_pair);
}

static void tables_of_3_11_read_back(void **state)
{
    (void)state;
    check_round_trips(WIRE_LINES_PYTHON_3_11, put_location);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_of_3_10_read_back),
        cmocka_unit_test(tables_of_3_11_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
