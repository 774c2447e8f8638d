/* How far a figure may move between runs of one program. */
#include "daemon/report/noise.h"

#include <math.h>

#include "daemon/base/vec.h"

/* How many runs the assumed deviation counts for, until runs show their own. */
#define ASSUMED_RUNS 2

/* A way in which the machine may act on some code. */
struct code_kind {
    double sensitivity; /* its time goes as this power of the machine's slowness */
    double deviation;   /* that clocks, caches and neighbours add beyond that */
    double burst_ms;    /* neighbours come in bursts: a figure this short has twice the variance */
};

static const struct code_kind unmeasured = {0, 0.08, 0};
/* Nothing tells which some code is: a chain of dependent steps, or one that fills the core. */
static const struct code_kind latency_bound = {0, 0.03, 0}, throughput_bound = {1.1, 0.055, 300};

struct estimate {
    double mean, variance, slack;
};

static double scale_of(const struct noise_run *run, struct code_kind kind, double usual_speed)
{
    return run->speed > 0 && usual_speed > 0 ? pow(run->speed / usual_speed, kind.sensitivity) : 1;
}

/* Of the figure at the usual speed. */
static struct estimate estimate_of(struct noise_runs runs, struct code_kind kind,
                                   double usual_speed)
{
    double count = (double)runs.count, mean = 0, slack = 0, sampling = 0, squares = 0;

    vec_each (run, &runs) {
        double scale = scale_of(run, kind, usual_speed);
        mean += scale * run->amount / count;
        slack += scale * run->slack / count;
        sampling += scale * scale * run->variance / count;
    }
    vec_each (run, &runs)
        squares += pow(scale_of(run, kind, usual_speed) * run->amount - mean, 2);
    double assumed = sampling + pow(kind.deviation, 2) * mean * (mean + kind.burst_ms);
    double variance = (ASSUMED_RUNS * assumed + squares) / (ASSUMED_RUNS + count - 1);
    return (struct estimate){mean, fmax(sampling, variance) / count, slack};
}

double noise_mean(struct noise_runs runs)
{
    return estimate_of(runs, unmeasured, 0).mean;
}

static struct noise_verdict judge_as(struct code_kind kind, struct noise_runs before,
                                     struct noise_runs after, double share, double usual_speed)
{
    struct estimate from = estimate_of(before, kind, usual_speed);
    struct estimate to = estimate_of(after, kind, usual_speed);
    /* Small figures are many, so each gets a smaller chance of a false alarm. */
    double deviations = 3 - log10(fmin(fmax(share, 1e-4), 1)) / 2;
    double bound =
        deviations * sqrt(from.variance + to.variance) + (to.mean > from.mean ? to : from).slack;

    return (struct noise_verdict){fabs(to.mean - from.mean) / bound,
                                  from.mean > 0 ? to.mean / from.mean - 1 : INFINITY};
}

/* Of any run; 0 if one that has the figure lacks its speed. */
static double speed_of(struct noise_runs runs)
{
    double speed = 0;

    vec_each (run, &runs) {
        if (run->amount > 0 && run->speed <= 0)
            return 0;
        speed = fmax(speed, run->speed);
    }
    return speed;
}

struct noise_verdict noise_judge(struct noise_runs before, struct noise_runs after, double share)
{
    double speed = fmin(speed_of(before), speed_of(after));

    if (speed <= 0)
        return judge_as(unmeasured, before, after, share, 0);
    struct noise_verdict a = judge_as(latency_bound, before, after, share, speed);
    struct noise_verdict b = judge_as(throughput_bound, before, after, share, speed);
    if (a.growth * b.growth <= 0)
        return (struct noise_verdict){0};
    return (struct noise_verdict){fmin(a.certainty, b.certainty),
                                  fabs(a.growth) < fabs(b.growth) ? a.growth : b.growth};
}
