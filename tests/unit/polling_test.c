/* The polling accounts, on the clocks of a thread that exists only here. */
#include "client/os/arithmetic.h"
#include "client/states/polling/account.h"
#include "client/states/polling/polling.h"
#include "sampler_listener.h"

#define TICK_NS (4 * OS_MS)

static const struct sampling_plan plan = {
    .states = &polling_source,
    .rules = {.interval_ns = OS_MS, .period_ns = OS_MS, .gap_ns = OS_MS, .timers = 1},
};

static struct account begin_account(unsigned short run, enum ledger_activity activity)
{
    begin(run, 1 << 20, &plan);
    return (struct account){.ledger = new_ledger(activity), .stale_ns = TICK_NS, .at_ns = START_NS};
}

static void end_account(struct account *account)
{
    account_close(account);
    ledger_end(account->ledger, account->at_ns);
    listen_to_all();
    free(account->ledger);
    end();
}

static void assert_near(uint64_t value, uint64_t truth, uint64_t error)
{
    assert_in_range(value, excess(truth, error), truth + error);
}

/* Sleeps, waits for a CPU and runs, again and again, and is read every millisecond or few. */
static void any_life_is_recovered_from_readings(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 30; run++) {
        struct account account = begin_account(run, LEDGER_ASLEEP);
        struct os_task_clocks clocks = {0};
        uint64_t now_ns = START_NS, reading_ns = now_ns, slept_ns = 0;
        uint64_t scale_ns = run % 2 ? OS_MS / 2 : 20 * OS_MS;

        for (int spell = 0; spell <= 3 * 500; spell++) {
            bool is_asleep = spell % 3 == 0, is_running = spell % 3 == 2;
            uint64_t length_ns = 1 + below(is_asleep || is_running ? scale_ns : scale_ns / 4);
            clocks.arrivals += is_running;
            for (; reading_ns < now_ns + length_ns; reading_ns += OS_MS + below(2 * OS_MS)) {
                struct os_task_clocks seen = clocks;
                seen.cpu_ns += is_running ? (reading_ns - now_ns) / TICK_NS * TICK_NS : 0;
                account_reading(&account, reading_ns, &seen, is_asleep);
            }
            *(is_asleep ? &slept_ns : is_running ? &clocks.cpu_ns : &clocks.wait_ns) += length_ns;
            now_ns += length_ns;
            listen_to_all();
        }
        account_reading(&account, now_ns, &clocks, true);
        end_account(&account);

        uint64_t wall_ns = now_ns - START_NS;
        assert_near(heard.marker_ns, wall_ns, TICK_NS);
        assert_int_equal(heard_cpu_ns(), clocks.cpu_ns);
        assert_near(heard.state_ns[WIRE_STATE_PREEMPTED], clocks.wait_ns, wall_ns / 20);
        assert_near(heard.state_ns[WIRE_STATE_IDLE], slept_ns, wall_ns / 20);
    }
}

static void a_pause_of_our_own_is_no_sleep(void **state)
{
    struct account account = begin_account(1, LEDGER_RUNNING);

    (void)state;
    for (uint64_t i = 1; i <= 1000; i++) {
        account.pauses++;
        account_reading(&account, START_NS + i * OS_MS,
                        &(struct os_task_clocks){.cpu_ns = i * OS_MS / 10 * 9, .arrivals = i},
                        false);
    }
    end_account(&account);
    assert_int_equal(heard.state_ns[WIRE_STATE_IDLE], 0);
    assert_near(heard.state_ns[WIRE_STATE_PREEMPTED], 100 * OS_MS, 2 * TICK_NS);
}

static void a_thread_that_is_never_read_is_known_by_its_report(void **state)
{
    struct account account = begin_account(1, LEDGER_PREEMPTED);

    (void)state;
    account_report(&account, START_NS + 3 * OS_MS, OS_MS, true);
    end_account(&account);
    assert_int_equal(heard_cpu_ns(), OS_MS);
    assert_int_equal(heard.state_ns[WIRE_STATE_IDLE], 2 * OS_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_life_is_recovered_from_readings),
        cmocka_unit_test(a_pause_of_our_own_is_no_sleep),
        cmocka_unit_test(a_thread_that_is_never_read_is_known_by_its_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
