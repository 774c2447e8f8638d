/* Names for generated code, from perf maps and jitdump files that arrive in pieces. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "daemon/base/bytes.h"
#include "daemon/symbolize/jit.h"
#include "daemon/symbolize/jit_ranges.h"

#define assert_name(jit, address, time, name)                                                      \
    assert_string_equal(jit_name_at(jit, address, time) ?: "", name)

static struct jit *feed_in_pieces(void (*feed)(struct jit *, uint64_t, const void *, size_t),
                                  const void *bytes, size_t size, size_t piece)
{
    struct jit *jit = jit_new();
    for (size_t at = 0; at < size; at += piece)
        feed(jit, 1000, (const char *)bytes + at, size - at < piece ? size - at : piece);
    return jit;
}

static void perf_map_reads_the_same_wherever_it_is_cut(void **state)
{
    (void)state;
    static const char map[] = "1000 20 JS:*first a.js:1\r\nnonsense\n\n0x2000 0x10\tsecond \xff\n"
                              "3000 unsized\n1010 8 newer\n4000 10 unfinish";
    for (size_t piece = 1; piece < sizeof map; piece++) {
        struct jit *jit = feed_in_pieces(jit_feed_perf_map, map, sizeof map - 1, piece);
        assert_name(jit, 0x101f, 1000, "JS:*first a.js:1");
        assert_name(jit, 0x1010, 5, "newer");
        assert_name(jit, 0x1020, 1000, "");
        assert_name(jit, 0x2000, 1000, "second \xef\xbf\xbd");
        assert_name(jit, 0x3000, 1000, "");
        assert_name(jit, 0x4000, 1000, "");
        jit_free(jit);
    }
}

static void append_load(struct bytes *dump, uint64_t time_ns, uint64_t start, const char *name)
{
    static const uint8_t code[2000];
    uint64_t words[] = {
        (56 + strlen(name) + 1 + sizeof code) << 32, time_ns, 0, start, start, sizeof code, 0};
    bytes_append(dump, words, sizeof words);
    bytes_append(dump, name, strlen(name) + 1);
    bytes_append(dump, code, sizeof code);
}

static void jitdump_names_code_by_the_time_of_the_sample(void **state)
{
    (void)state;
    uint64_t header[] = {1ull << 32 | 0x4a695444, 62ull << 32 | 40, 0, 0, 0};
    uint64_t unknown[] = {24ull << 32 | 77, 0, 0};
    uint64_t move[] = {64ull << 32 | 1, 300, 0, 0x9000, 0x1000, 0x9000, 2000, 0};
    struct bytes dump = {0};

    bytes_append(&dump, header, sizeof header);
    append_load(&dump, 100, 0x1000, "old");
    bytes_append(&dump, unknown, sizeof unknown);
    append_load(&dump, 200, 0x1000, "new");
    bytes_append(&dump, move, sizeof move);
    for (size_t piece = 1; piece < dump.count; piece += 1 + piece / 8) {
        struct jit *jit = feed_in_pieces(jit_feed_dump, dump.items, dump.count, piece);
        assert_name(jit, 0x1500, 50, "old");
        assert_name(jit, 0x1500, 199, "old");
        assert_name(jit, 0x1500, 200, "new");
        assert_name(jit, 0x9500, 400, "new");
        jit_free(jit);
    }
    dump.items[0] ^= 1;
    struct jit *jit = feed_in_pieces(jit_feed_dump, dump.items, dump.count, dump.count);
    assert_name(jit, 0x1500, 200, "");
    jit_free(jit);
    vec_free(&dump);
}

static void overlapping_names_agree_with_a_plain_search(void **state)
{
    (void)state;
    enum {
        COUNT = 400,
        SPACE = 1 << 20
    };
    uint64_t starts[COUNT], sizes[COUNT];
    struct jit *jit = jit_new();
    unsigned seed = 4;
    char name[16];

    for (int i = 0; i < COUNT; i++) {
        starts[i] = (uint64_t)rand_r(&seed) % SPACE;
        sizes[i] = 1 + (uint64_t)rand_r(&seed) % (2u << i % 18);
        snprintf(name, sizeof name, "%d", i);
        jit_add(jit, (uint64_t)i, starts[i], sizes[i], name);
    }
    for (int round = 0; round < 20000; round++) {
        uint64_t address = (uint64_t)rand_r(&seed) % SPACE;
        int time = rand_r(&seed) % COUNT;
        *name = 0;
        for (int i = 0; i < COUNT; i++)
            if (address - starts[i] < sizes[i] && (i <= time || !*name))
                snprintf(name, sizeof name, "%d", i);
        assert_name(jit, address, (uint64_t)time, name);
    }
    jit_free(jit);
}

static void endless_recompiling_keeps_what_is_current(void **state)
{
    (void)state;
    struct jit *jit = jit_new();
    jit_add(jit, 0, 0, 16, "lasting");
    jit_add(jit, 0, 4096, 16, "replaced");
    for (uint64_t time = 1; time < JIT_RANGES_TIDY + 10; time++)
        jit_add(jit, time, 4096 + time % 65536 * 256, 16, "churn");
    assert_name(jit, 0, JIT_RANGES_TIDY, "lasting");
    assert_name(jit, 4096, 0, "churn");
    jit_free(jit);
}

static void map_of_a_million_functions_loses_none(void **state)
{
    (void)state;
    enum {
        COUNT = 2 * JIT_RANGES_TIDY + 1
    };
    struct jit *jit = jit_new();
    for (uint64_t i = 0; i < COUNT; i++)
        jit_add(jit, 1, i * 256, 16, "function");
    for (uint64_t i = 0; i < COUNT; i += 1000)
        assert_name(jit, i * 256, 1, "function");
    assert_null(jit_note_once(jit));
    jit_free(jit);
}

static void names_lost_past_the_limit_are_noted_once(void **state)
{
    (void)state;
    char name[1001] = "";
    struct jit *jit = jit_new();
    uint64_t count = JIT_NAMES_BYTES_MAX / (sizeof name - 1) + 2;

    memset(name, 'x', sizeof name - 1);
    for (uint64_t i = 0; i < count; i++)
        jit_add(jit, 1, i * 256, 16, name);
    assert_name(jit, (count / 2 - 2) * 256, 1, "");
    assert_name(jit, (count - 1) * 256, 1, name);
    assert_non_null(jit_note_once(jit));
    assert_null(jit_note_once(jit));
    jit_free(jit);
}

static void forked_child_has_the_names_that_its_parent_had_then(void **state)
{
    (void)state;
    const uint64_t second = 1000000000, end = 20 * second;
    struct jit *parent = jit_new();
    jit_add(parent, second, 0x1000, 16, "inherited");
    jit_add(parent, second, 0x2000, 16, "replaced by the child");
    struct jit *child = jit_fork_new(parent, 2 * second);
    jit_add(parent, 2 * second + 1000, 0x3000, 16, "read just after the fork");
    jit_add(parent, 9 * second, 0x1000, 16, "the parent's next");
    jit_add(parent, 9 * second, 0x4000, 16, "the parent's alone");
    jit_add(child, 3 * second, 0x2000, 16, "the child's own");
    struct jit *grandchild = jit_fork_new(child, 4 * second);

    assert_name(parent, 0x2000, end, "replaced by the child");
    jit_free(parent);
    jit_free(child);
    assert_name(grandchild, 0x1000, end, "inherited");
    assert_name(grandchild, 0x2000, end, "the child's own");
    assert_name(grandchild, 0x3000, end, "read just after the fork");
    assert_name(grandchild, 0x4000, end, "");
    jit_free(grandchild);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_map_reads_the_same_wherever_it_is_cut),
        cmocka_unit_test(jitdump_names_code_by_the_time_of_the_sample),
        cmocka_unit_test(overlapping_names_agree_with_a_plain_search),
        cmocka_unit_test(endless_recompiling_keeps_what_is_current),
        cmocka_unit_test(map_of_a_million_functions_loses_none),
        cmocka_unit_test(names_lost_past_the_limit_are_noted_once),
        cmocka_unit_test(forked_child_has_the_names_that_its_parent_had_then),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
