/* The rota of traps, on a thread whose calls exist only here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "client/engines/perf/callers/rota.h"
#include "client/os/clock.h"

enum {
    SITES = 8,
    USED_SITES = 3,
};

/* Parts of a loop: a call at each used site, and then user code. */
static const double shares[USED_SITES] = {0.55, 0.2, 0.05};

/* The site that the thread is in, or SITES, and how long it stays there. */
static size_t site_at(uint64_t cpu_ns, uint64_t loop_ns, uint64_t *left_ns)
{
    double phase = (double)(cpu_ns % loop_ns) / (double)loop_ns;

    for (size_t site = 0; site < USED_SITES; site++) {
        if (phase < shares[site]) {
            *left_ns = (uint64_t)((shares[site] - phase) * (double)loop_ns);
            return site;
        }
        phase -= shares[site];
    }
    return SITES;
}

static void weights_add_up_to_each_sites_time_in_short_loops_and_long(void **state)
{
    (void)state;
    for (uint64_t loop_ns = 7001; loop_ns < 20 * OS_MS; loop_ns = loop_ns * 3 + 17) {
        unsigned short seed[3] = {(unsigned short)loop_ns};
        struct rota rota = {0};
        uint64_t weights_ns[SITES] = {0}, tests[SITES] = {0}, cpu_ns = 0;

        while (cpu_ns < 300 * OS_SECOND) {
            size_t site = rota_choose(&rota, SITES, cpu_ns);
            uint64_t left_ns = 0, patience_ns = rota_patience_ns(&rota, site);
            uint64_t waited_ns = patience_ns + (uint64_t)(erand48(seed) * OS_MS);
            bool is_caught = site_at(cpu_ns, loop_ns, &left_ns) == site && left_ns < waited_ns;
            enum rota_outcome outcome =
                is_caught ? ROTA_CAUGHT
                : site < USED_SITES && erand48(seed) * (double)loop_ns < (double)waited_ns
                    ? ROTA_PASSED
                    : ROTA_IDLE;
            weights_ns[site] +=
                rota_record(&rota, site, cpu_ns, outcome, is_caught ? left_ns : waited_ns);
            tests[site]++;
            cpu_ns += patience_ns + 2 * OS_MS + (uint64_t)(erand48(seed) * OS_MS);
        }
        for (size_t site = 0; site < USED_SITES; site++)
            assert_float_equal((double)weights_ns[site] / (double)cpu_ns, shares[site], 0.015);
        assert_true(tests[SITES - 1] * 4 < tests[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_add_up_to_each_sites_time_in_short_loops_and_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
