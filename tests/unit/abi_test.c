/* What programs built against release 1 rely on. Add to this file; never change a number in it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "client/include/profd.h"
#include "client/trace/control.h"
#include "schema/trace.h"

#define FIELD(type, field, offset, size)                                                           \
    (assert_int_equal(offsetof(struct type, field), offset),                                       \
     assert_int_equal(sizeof(__typeof__(((struct type *)NULL)->field)), size))

static void public_structs_keep_their_layout(void **state)
{
    (void)state;
    FIELD(profd_options, size, 0, 4);
    FIELD(profd_options, rate_hz, 4, 4);
    FIELD(profd_options, stack_bytes, 8, 4);
    FIELD(profd_options, engine, 12, 4);
    FIELD(profd_options, name, 16, 8);
    FIELD(profd_options, skip_threads, 24, 8);
    FIELD(profd_options, socket_path, 32, 8);
    FIELD(profd_options, cpu_time, 40, 1);
    FIELD(profd_options, dormant, 41, 1);
    FIELD(profd_options, no_switches, 42, 1);

    FIELD(profd_site, name, 0, 8);
    FIELD(profd_site, category, 8, 8);
    FIELD(profd_site, function, 16, 8);
    FIELD(profd_site, file, 24, 8);
    FIELD(profd_site, line, 32, 4);
    FIELD(profd_site, counters, 36, 4);
    assert_int_equal(sizeof(struct profd_site), 72);

    FIELD(profd_lock, name, 0, 8);
    FIELD(profd_lock, flags, 8, 4);
    FIELD(profd_lock, holder, 12, 4);
    assert_int_equal(sizeof(struct profd_lock), 32);
}

static void public_constants_keep_their_values(void **state)
{
    const int now[] = {PROFD_ENGINE_AUTO,       PROFD_ENGINE_PERF,        PROFD_ENGINE_TIMER,
                       PROFD_COUNT_CPU_TIME,    PROFD_COUNT_FAULTS,       PROFD_COUNT_SWITCHES,
                       PROFD_COUNT_CYCLES,      PROFD_COUNT_INSTRUCTIONS, PROFD_COUNT_PROCESS,
                       PROFD_LOCK_EVERY_ACQUIRE};
    const int released[] = {0, 1, 2, 1, 2, 4, 8, 16, 32768, 1};

    (void)state;
    assert_memory_equal(now, released, sizeof released);
}

static void block_that_attach_writes_keeps_its_layout(void **state)
{
    (void)state;
    FIELD(trace_control, gate, 0, 4);
    FIELD(trace_control, generation, 4, 4);
    FIELD(trace_control, skipped, 8, 8);
    FIELD(trace_control, target.socket_path, 16, 108);
    FIELD(trace_control, target.recording, 124, 16);
    FIELD(trace_control, target.flags, 140, 4);
}

static void shared_memory_keeps_its_layout(void **state)
{
    (void)state;
    FIELD(trace_header, clock, 4, 4);
    FIELD(trace_header, start_ns, 8, 8);
    FIELD(trace_header, start_ticks, 16, 8);
    FIELD(trace_header, closed, 24, 4);
    FIELD(trace_header, pid, 28, 4);
    FIELD(trace_header, left_ns, 32, 8);
    FIELD(trace_header, hooks, 40, 16);
    FIELD(trace_header, lost, 64, 8);
    FIELD(trace_header, unmatched_ends, 72, 8);
    FIELD(trace_header, rings_used, 80, 4);
    FIELD(trace_header, slots, 4096, 2048 * 384);
    FIELD(trace_slot, tail, 64, 8);
    FIELD(trace_slot, order, 128, 256);
    FIELD(trace_record, size, 2, 2);
    FIELD(trace_record, word, 4, 4);
    FIELD(trace_record, stamp, 8, 8);
    FIELD(trace_reading, totals, 8, 40);
    FIELD(trace_wait, since_ns, 8, 8);
    FIELD(trace_wait, pc, 16, 8);
    FIELD(trace_wait, holder, 40, 4);
    FIELD(trace_wait, stack_bytes, 44, 4);
    FIELD(trace_wire_skip, inner_tid, 20, 4);
    assert_int_equal(sizeof(struct trace_site), 8);
    assert_int_equal(TRACE_CHUNK_SIZE, 32768);
    assert_int_equal(TRACE_SITES_OFFSET, 1048576);
    assert_int_equal(TRACE_RINGS_OFFSET, 4194304);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(public_structs_keep_their_layout),
        cmocka_unit_test(public_constants_keep_their_values),
        cmocka_unit_test(block_that_attach_writes_keeps_its_layout),
        cmocka_unit_test(shared_memory_keeps_its_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
