/* A ring of version 1, with every type of record and one unknown, which every release must read. */
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "schema/trace.h"
#include "tests/unit/rings_guest.h"

static FILE *lines;

static void on_append(const struct store_record *record)
{
    /* A counter's last level lasts until the present. */
    bool is_level = record->type == STORE_COUNTER;

    fprintf(lines, "type %u, thread %u, %" PRIu64 "+%" PRIu64 ":", record->type, record->tid,
            record->time_ns, is_level ? 0 : record->duration_ns);
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        if (record->texts[i] && *record->texts[i])
            fprintf(lines, " '%s'", record->texts[i]);
    for (size_t i = 0; i < STORE_VALUES_MAX; i++)
        if (record->values[i])
            fprintf(lines, " %zu=%" PRIx64, i, record->values[i]);
    fputs(record->frame_count ? " with a stack\n" : "\n", lines);
}

static int golden_memory(void)
{
    static struct trace_header header = {.magic = TRACE_MAGIC, .pid = 2, .rings_used = 1};
    char ring[4096];
    int golden = open(PROFD_SOURCE_DIR "/tests/golden/rings-v1.bin", O_RDONLY);
    int fd = memfd_create("golden", MFD_ALLOW_SEALING);

    header.slots[0].head = (uint64_t)read(golden, ring, sizeof ring);
    close(golden);
    assert_int_equal(pwrite(fd, &header, sizeof header, 0), sizeof header);
    assert_true(pwrite(fd, ring, header.slots[0].head, TRACE_RINGS_OFFSET) > 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    return fd;
}

static void ring_of_version_1_reads_the_same(void **state)
{
    struct wire_header record = {.size = sizeof record, .type = TRACE_WIRE_RINGS};
    struct rings *rings = rings_new(&guest.target);
    struct error error;
    char *text;
    size_t size;

    (void)state;
    lines = open_memstream(&text, &size);
    assert_int_equal(rings_accept(rings, 2, &record, golden_memory(), &error), 0);
    rings_free(rings);
    fclose(lines);
    assert_string_equal(text, "type 27, thread 7, 8000+1000: 'table' 0=a0 1=9 with a stack\n"
                              "type 24, thread 7, 3000+9000: 'gc' 'memory' 'gc.c' 'full, forced' "
                              "0=c 1=1ff0000 2=b 3=3 4=fa 5=4\n"
                              "type 27, thread 7, 13000+0: 'free' 0=a0 2=1\n"
                              "type 25, thread 7, 14000+0: 'ready' 'now'\n"
                              "type 24, thread 7, 500+700: 'frame' 'ui'\n"
                              "type 24, thread 7, 20000+1000: 'left open' 0=1 15=1\n"
                              "type 26, thread 7, 15000+0: 'heap' 0=4000000000000000\n");
    assert_int_equal(guest.triggers, 1);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ring_of_version_1_reads_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
