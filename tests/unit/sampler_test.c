/* Properties of what the sampler sends: time that adds up, and stacks that come out whole. */
#include <stdio.h>

#include "client/api/settings.h"
#include "client/cpu/cpu.h"
#include "client/states/switches/switches.h"
#include "sampler_listener.h"

static const struct sampling_plan plan = {
    .states = &switches_source,
    .rules = {.interval_ns = OS_MS,
              .period_ns = OS_MS,
              .gap_ns = OS_MS + OS_MS / 4,
              .lead_ns = OS_MS / 2,
              .timers = 1,
              .gaps_are_kernel = true},
};

/* Lives a random life, sampled each millisecond of CPU time unless it is in the kernel. */
static uint64_t live(uint64_t spent_ns[LEDGER_ASLEEP + 1], int listens_every)
{
    enum ledger_activity activity = LEDGER_RUNNING;
    uint64_t now_ns = START_NS, phase_ns = 0;

    struct ledger *ledger = new_ledger(activity);
    for (int step = 1; step <= 2000; step++) {
        uint64_t length_ns = 1 + below(below(2) ? OS_MS / 4 : 5 * OS_MS);
        for (uint64_t at_ns = OS_MS - phase_ns; activity == LEDGER_RUNNING && at_ns <= length_ns;
             at_ns += OS_MS)
            if (below(4)) {
                ledger_find_running(ledger, now_ns + at_ns, 0);
                ledger_sample(ledger,
                              &(struct wire_stack){.time_ns = now_ns + at_ns, .weight_ns = OS_MS},
                              mirror, NULL);
            }
        phase_ns = (phase_ns + (activity == LEDGER_RUNNING ? length_ns : 0)) % OS_MS;
        spent_ns[activity] += length_ns;
        now_ns += length_ns;
        if (!below(3)) {
            ledger_advance(ledger, now_ns);
            ledger_settle(ledger, now_ns, below(2));
        }
        activity = activity != LEDGER_RUNNING ? LEDGER_RUNNING
                   : below(2)                 ? LEDGER_ASLEEP
                                              : LEDGER_PREEMPTED;
        ledger_switch(ledger, now_ns, activity);
        if (step % listens_every == 0)
            listen_to_all();
    }
    ledger_end(ledger, now_ns);
    free(ledger);
    listen_to_all();
    return now_ns - START_NS;
}

static void assert_states(const uint64_t *spent_ns)
{
    assert_int_equal(heard_cpu_ns(), spent_ns[LEDGER_RUNNING]);
    assert_int_equal(heard.state_ns[WIRE_STATE_PREEMPTED], spent_ns[LEDGER_PREEMPTED]);
    assert_int_equal(heard.state_ns[WIRE_STATE_IDLE], spent_ns[LEDGER_ASLEEP]);
    assert_int_equal(heard.stacks + tasks.stream.quality.samples_lost,
                     tasks.stream.quality.samples_taken);
}

static void states_and_markers_add_up_to_the_nanosecond(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 30; run++) {
        uint64_t spent_ns[LEDGER_ASLEEP + 1] = {0};
        begin(run, 1 << 20, &plan);
        uint64_t wall_ns = live(spent_ns, 1);
        assert_states(spent_ns);
        assert_int_equal(heard.marker_ns, wall_ns);
        assert_int_equal(heard.marker_cpu_ns, spent_ns[LEDGER_RUNNING]);
        assert_in_range(100 * heard.state_ns[WIRE_STATE_KERNEL] / spent_ns[LEDGER_RUNNING], 20, 30);
        assert_int_equal(heard.lost_ns, 0);
        end();
    }
}

static void time_that_finds_no_room_comes_later_as_lost(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 30; run++) {
        uint64_t spent_ns[LEDGER_ASLEEP + 1] = {0};
        begin(run, 16 << 10, &plan);
        uint64_t wall_ns = live(spent_ns, 200);
        assert_states(spent_ns);
        assert_in_range(heard.lost_ns, wall_ns / 10, wall_ns);
        end();
    }
}

static void a_thread_clock_moves_time_from_a_sleep_into_the_run(void **state)
{
    (void)state;
    begin(1, 1 << 20, &plan);
    struct ledger *ledger = new_ledger(LEDGER_ASLEEP);
    ledger_correct(ledger, 500 * OS_MS, 70 * OS_MS, 0);
    ledger_switch(ledger, START_NS + 10 * OS_MS, LEDGER_RUNNING);
    ledger_advance(ledger, START_NS + 12 * OS_MS);
    ledger_correct(ledger, 502 * OS_MS + 15000, 73 * OS_MS, 0);
    ledger_end(ledger, START_NS + 12 * OS_MS);
    listen_to_all();
    assert_states((uint64_t[]){0, 2 * OS_MS + 15000, 3 * OS_MS, 7 * OS_MS - 15000});
    free(ledger);
    end();
}

static void any_stack_is_rebuilt_and_an_unchanged_one_costs_nothing(void **state)
{
    static uint8_t memory[128 << 10];

    (void)state;
    begin(1, 1 << 20, &plan);
    for (int round = 0; round < 1500; round++) {
        uint64_t sp = below(sizeof memory / 2);
        struct wire_stack sample = {.tid = (uint32_t)below(40),
                                    .stack_bytes =
                                        (uint32_t)below(below(2) ? 300 : sizeof memory / 2)};
        sample.registers[CPU_SP] = sp;
        for (uint64_t changes = below(50); changes; changes--)
            memory[sp + below(sample.stack_bytes + 1)] = (uint8_t)below(256);
        for (int again = 0; again < 2; again++) {
            assert_true(stream_put_stack(&tasks.stream, &sample, memory + sp, NULL));
            size_t size = listen_to_all();
            assert_true(memcmp(heard.stack, memory + sp, sample.stack_bytes) == 0);
            assert_true(size <= sizeof sample + (again ? 0 : sample.stack_bytes + 64));
        }
    }
    end();
}

static void rates_are_read_as_people_type_them(void **state)
{
    static const char *const bad[] = {"",
                                      "0",
                                      "-5",
                                      "10001",
                                      "1.5",
                                      "1.000",
                                      "1,000",
                                      "1 0",
                                      "fast",
                                      "5ms",
                                      "99999999999999999999"};
    static const char *const forms[] = {"%u", " %u ", "%uHz", "%u hz\r\n", "%u.0", "0%u"};
    uint32_t rate_hz;
    char text[32];

    (void)state;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_non_null(settings_parse_rate(bad[i], &rate_hz));
    for (uint32_t hz = 1; hz <= SAMPLER_RATE_MAX; hz += 33) {
        snprintf(text, sizeof text, forms[hz % 6], hz);
        assert_null(settings_parse_rate(text, &rate_hz));
        assert_int_equal(rate_hz, hz);
        snprintf(text, sizeof text, "%u.%03ukHz", hz / 1000, hz % 1000);
        assert_null(settings_parse_rate(text, &rate_hz));
        assert_int_equal(rate_hz, hz);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_and_markers_add_up_to_the_nanosecond),
        cmocka_unit_test(time_that_finds_no_room_comes_later_as_lost),
        cmocka_unit_test(a_thread_clock_moves_time_from_a_sleep_into_the_run),
        cmocka_unit_test(any_stack_is_rebuilt_and_an_unchanged_one_costs_nothing),
        cmocka_unit_test(rates_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
