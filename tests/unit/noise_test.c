/* The bound on noise, against runs that are drawn from known distributions. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "daemon/report/noise.h"

enum {
    TRIALS = 2000,
    RUNS_MAX = 10,
};

struct setting {
    size_t runs;
    double samples;   /* that the figure has before, on average */
    double deviation; /* of the machine's speed */
    double factor;    /* of the true change */
};

static double normal(unsigned short *seed)
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static struct noise_runs draw(struct noise_run *runs, struct setting setting, double factor,
                              unsigned short *seed)
{
    for (size_t i = 0; i < setting.runs; i++) {
        double mean = setting.samples * factor * (1 + setting.deviation * normal(seed));
        double count = fmax(0, round(mean + sqrt(mean) * normal(seed)));
        runs[i] = (struct noise_run){.amount = count, .variance = count};
    }
    return (struct noise_runs){runs, setting.runs};
}

/* Of a function with a quarter of the whole. */
static int alarms(struct setting setting)
{
    unsigned short seed[3] = {1, 2, 3};
    struct noise_run room[2][RUNS_MAX];
    int count = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        struct noise_runs before = draw(room[0], setting, 1, seed);
        struct noise_runs after = draw(room[1], setting, setting.factor, seed);
        struct noise_verdict verdict = noise_judge(before, after, 0.25);
        count += verdict.certainty > 1 && verdict.growth > 0;
    }
    return count;
}

static void equal_runs_hardly_ever_raise_an_alarm(void **state)
{
    (void)state;
    for (size_t runs = 1; runs <= RUNS_MAX; runs += 3)
        for (int samples = 10; samples <= 100000; samples *= 10)
            assert_in_range(alarms((struct setting){runs, samples, 0.07, 1}), 0, TRIALS / 200);
}

static void one_pair_shows_a_doubling(void **state)
{
    (void)state;
    assert_in_range(alarms((struct setting){1, 1000, 0.05, 2}), TRIALS * 99 / 100, TRIALS);
}

static void more_runs_show_less_unless_they_scatter(void **state)
{
    (void)state;
    assert_in_range(alarms((struct setting){1, 1000, 0.02, 1.2}), 0, TRIALS / 100);
    assert_in_range(alarms((struct setting){5, 1000, 0.02, 1.2}), TRIALS * 95 / 100, TRIALS);
    assert_in_range(alarms((struct setting){10, 1000, 0.25, 1}), 0, TRIALS / 100);
}

static struct noise_verdict judge_pair(double after_ms, double before_speed, double after_speed)
{
    struct noise_run before = {.amount = 1000, .variance = 1000, .speed = before_speed};
    struct noise_run after = {.amount = after_ms, .variance = after_ms, .speed = after_speed};
    return noise_judge((struct noise_runs){&before, 1}, (struct noise_runs){&after, 1}, 0.25);
}

static void a_slower_machine_excuses_as_much_and_no_more(void **state)
{
    (void)state;
    assert_true(judge_pair(1700, 0, 0).certainty > 1);
    assert_true(judge_pair(1700, 400, 0).certainty > 1);
    assert_true(judge_pair(1700, 400, 400).certainty > 1);
    assert_true(judge_pair(1700, 400, 260).certainty < 1);
    assert_true(judge_pair(3400, 400, 260).certainty > 1);
    assert_true(judge_pair(3400, 400, 260).growth < 1.2);
}

static void a_faster_machine_accuses_only_what_grew(void **state)
{
    (void)state;
    assert_true(judge_pair(1000, 260, 400).certainty < 1);
    assert_true(judge_pair(620, 260, 400).certainty < 1);
    assert_true(judge_pair(1300, 260, 400).certainty > 1);
    assert_true(judge_pair(1300, 400, 400).certainty < 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_hardly_ever_raise_an_alarm),
        cmocka_unit_test(one_pair_shows_a_doubling),
        cmocka_unit_test(more_runs_show_less_unless_they_scatter),
        cmocka_unit_test(a_slower_machine_excuses_as_much_and_no_more),
        cmocka_unit_test(a_faster_machine_accuses_only_what_grew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
