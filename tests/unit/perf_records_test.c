/* The meaning of perf records, on ones that no kernel wrote. */
#include "client/engines/perf/records.h"
#include "client/states/switches/switches.h"
#include "client/tasks/threads.h"
#include "sampler_listener.h"

/* No process can have these. */
enum {
    PID = 1 << 23,
    TID,
    CHILD,
};

static struct perf_records records;

static void feed(uint32_t type, uint16_t misc, uint64_t time_us, const void *body, size_t size)
{
    struct {
        struct perf_event_header header;
        uint64_t body[32];
    } record = {.header = {type, misc, (uint16_t)(sizeof record.header + size)}};

    memcpy(record.body, body, size);
    perf_records_handle(&records, &record.header, 0, START_NS + time_us * 1000);
}

static void feed_task(uint32_t type, uint64_t time_us, pid_t pid, pid_t tid)
{
    feed(type, 0, time_us, (int32_t[]){pid, PID, tid, PID}, 4 * sizeof(int32_t));
}

static void feed_exec(uint64_t time_us, const char *name)
{
    struct {
        int32_t pid, tid;
        char name[16];
    } comm = {PID, PID, ""};

    memcpy(comm.name, name, strlen(name));
    feed(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, time_us, &comm, sizeof comm);
}

static void feed_switch(uint64_t time_us, uint16_t misc)
{
    struct perf_identity identity = {.pid = PID, .tid = PID};

    feed(PERF_RECORD_SWITCH, misc, time_us, &identity, sizeof identity);
}

static void feed_sample(uint64_t time_us, uint64_t event_id)
{
    struct {
        struct perf_identity identity;
        uint64_t period_ns, abi, stack_bytes;
    } sample = {{PID, PID, 0, event_id}, OS_MS, PERF_SAMPLE_REGS_ABI_NONE, 0};

    feed(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, time_us, &sample, sizeof sample);
}

static int start_program(void **state)
{
    (void)state;
    begin(1, 1 << 20,
          &(struct sampling_plan){
              .states = &switches_source,
              .rules = {.interval_ns = OS_MS,
                        .period_ns = OS_MS,
                        .gap_ns = OS_MS + OS_MS / 4,
                        .lead_ns = OS_MS / 2,
                        .timers = 1,
                        .gaps_are_kernel = true},
              .thread_bytes = sizeof(struct perf_thread) + sizeof(uint32_t),
              .process_bytes = sizeof(struct callers_process),
          });
    static const struct perf_rings rings;
    records = (struct perf_records){.tasks = &tasks, .rings = &rings};
    feed_exec(0, "first");
    return 0;
}

static int end_program(void **state)
{
    (void)state;
    end();
    return 0;
}

static void switches_and_samples_make_the_states(void **state)
{
    (void)state;
    feed_sample(1000, 1);
    feed_sample(2000, 1);
    feed_sample(5250, 1);
    feed_switch(5250, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    feed_switch(9250, 0);
    feed_sample(10250, 1);
    feed_switch(10250, PERF_RECORD_MISC_SWITCH_OUT);
    feed_switch(17250, 0);
    feed_task(PERF_RECORD_EXIT, 17250, PID, PID);
    listen_to_all();
    assert_int_equal(heard.state_ns[WIRE_STATE_USER], 4 * OS_MS + OS_MS / 4);
    assert_int_equal(heard.state_ns[WIRE_STATE_KERNEL], 2 * OS_MS);
    assert_int_equal(heard.state_ns[WIRE_STATE_PREEMPTED], 4 * OS_MS);
    assert_int_equal(heard.state_ns[WIRE_STATE_IDLE], 7 * OS_MS);
    assert_int_equal(heard.marker_ns, 17 * OS_MS + OS_MS / 4);
}

static void of_two_events_on_a_thread_only_the_newer_counts(void **state)
{
    (void)state;
    for (uint64_t time_us = 1000; time_us <= 10000; time_us += 1000) {
        feed_sample(time_us, 9);
        feed_sample(time_us + 300, 4);
    }
    listen_to_all();
    assert_int_equal(heard.stacks, 10);
}

static void an_exec_ends_the_other_threads_and_spares_a_child(void **state)
{
    (void)state;
    feed_task(PERF_RECORD_FORK, 100, PID, TID);
    feed_task(PERF_RECORD_FORK, 200, CHILD, CHILD);
    assert_int_equal(processes_find(&tasks, PID)->thread_count, 2);
    feed_exec(300, "second");
    assert_null(threads_find(&tasks, TID));
    assert_string_equal(threads_find(&tasks, PID)->name, "second");
    assert_string_equal(threads_find(&tasks, CHILD)->name, "first");
    assert_int_equal(processes_find(&tasks, CHILD)->parent_pid, PID);
    listen_to_all();
    assert_int_equal(heard.records[WIRE_THREAD_END], 1);
}

static void a_gap_after_a_loss_is_lost_and_not_the_kernel(void **state)
{
    (void)state;
    feed_sample(1000, 1);
    feed(PERF_RECORD_LOST, 0, 9000, (uint64_t[]){1, 8}, 2 * sizeof(uint64_t));
    feed_sample(10250, 1);
    feed_task(PERF_RECORD_EXIT, 10250, PID, PID);
    listen_to_all();
    assert_int_equal(tasks.stream.quality.samples_lost, 8);
    assert_int_equal(heard.lost_ns, 8 * OS_MS);
    assert_int_equal(heard.state_ns[WIRE_STATE_KERNEL], 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_program, end_program)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(switches_and_samples_make_the_states),
        TEST(of_two_events_on_a_thread_only_the_newer_counts),
        TEST(an_exec_ends_the_other_threads_and_spares_a_child),
        TEST(a_gap_after_a_loss_is_lost_and_not_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
