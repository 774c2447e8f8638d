/* Properties of a guest's ring: each record comes once and whole, or is counted as lost. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "client/guest/ring.h"
#include "client/os/memory.h"

enum {
    WRITERS = 3,
    RECORDS_EACH = 5000,
};

static struct guest_reader reader;
static uint64_t last_of[WRITERS], records_read;
static uint32_t writers_done;

static int make_ring(void **state)
{
    (void)state;
    reader = (struct guest_reader){.ring = os_pages_new(guest_ring_size(GUEST_RING_BYTES_MIN)),
                                   .data_bytes = GUEST_RING_BYTES_MIN};
    guest_ring_init(reader.ring, reader.data_bytes, 1, 0);
    records_read = 0;
    return 0;
}

static int free_ring(void **state)
{
    (void)state;
    os_pages_free(reader.ring, guest_ring_size(reader.data_bytes));
    return 0;
}

static void *write_records(void *number)
{
    unsigned short seed[3] = {(unsigned short)(uintptr_t)number};

    for (uint64_t serial = 1; serial <= RECORDS_EACH; serial++) {
        size_t filling = (size_t)nrand48(seed) % 500 * WIRE_ALIGN;
        struct guest_record *record =
            guest_ring_claim(reader.ring, GUEST_TICK, sizeof *record + filling);
        if (!record)
            continue;
        record->tid = (uint32_t)(uintptr_t)number;
        record->time_ns = serial;
        memset(record + 1, (int)serial, filling);
        guest_ring_commit(record);
    }
    __atomic_fetch_add(&writers_done, 1, __ATOMIC_RELEASE);
    return NULL;
}

static void check_record(void *unused, const struct guest_record *header, const void *record)
{
    (void)unused;
    assert_true(header->time_ns > last_of[header->tid]);
    last_of[header->tid] = header->time_ns;
    for (size_t at = sizeof *header; at < header->size; at += 7)
        assert_int_equal(((const uint8_t *)record)[at], (uint8_t)header->time_ns);
    records_read++;
}

static void several_writers_lose_nothing_uncounted(void **state)
{
    pthread_t writers[WRITERS];

    (void)state;
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_records, (void *)i);
    while (__atomic_load_n(&writers_done, __ATOMIC_ACQUIRE) < WRITERS)
        guest_ring_drain(&reader, check_record, NULL);
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    guest_ring_drain(&reader, check_record, NULL);
    assert_true(records_read > 0);
    assert_int_equal(records_read + reader.ring->ticks_lost, WRITERS * RECORDS_EACH);
}

static void check_bounds(void *unused, const struct guest_record *header, const void *record)
{
    (void)unused;
    assert_true((const char *)record + header->size <=
                (const char *)reader.ring + guest_ring_size(reader.data_bytes));
    records_read++;
}

static void a_host_that_scribbles_cannot_lead_the_reader_out(void **state)
{
    unsigned short seed[3] = {1};

    (void)state;
    for (int round = 0; round < 3000; round++) {
        reader.ring->head = reader.ring->tail = reader.tail;
        struct guest_record *record = guest_ring_claim(reader.ring, GUEST_TICK, sizeof *record);
        record->size = (uint32_t)nrand48(seed) >> nrand48(seed) % 31;
        reader.ring->head += (uint64_t)nrand48(seed) << nrand48(seed) % 33;
        guest_ring_commit(record);
        guest_ring_drain(&reader, check_bounds, NULL);
    }
    assert_in_range(records_read, 1, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(several_writers_lose_nothing_uncounted, make_ring,
                                        free_ring),
        cmocka_unit_test_setup_teardown(a_host_that_scribbles_cannot_lead_the_reader_out, make_ring,
                                        free_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
