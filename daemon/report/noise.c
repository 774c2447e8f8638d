/* How far a figure may move between runs of one program. */
#include "daemon/report/noise.h"

#include <math.h>

#include "daemon/base/vec.h"

/* Clocks, caches and neighbours: the deviation that is assumed until runs show their own. */
#define ASSUMED_DEVIATION 0.08
/* How many runs that assumption counts for. */
#define ASSUMED_RUNS 2

double noise_mean(struct noise_runs runs)
{
    double sum = 0;
    vec_each (run, &runs)
        sum += run->amount;
    return sum / (double)runs.count;
}

static double variance_of_mean(struct noise_runs runs)
{
    double count = (double)runs.count, mean = noise_mean(runs), sampling = 0, squares = 0;

    vec_each (run, &runs) {
        sampling += run->variance / count;
        squares += pow(run->amount - mean, 2);
    }
    double assumed = sampling + pow(ASSUMED_DEVIATION * mean, 2);
    return fmax(sampling, (ASSUMED_RUNS * assumed + squares) / (ASSUMED_RUNS + count - 1)) / count;
}

double noise_bound(struct noise_runs before, struct noise_runs after, double share)
{
    struct noise_runs greater = noise_mean(after) > noise_mean(before) ? after : before;
    /* Small figures are many, so each gets a smaller chance of a false alarm. */
    double deviations = 3 - log10(fmin(fmax(share, 1e-4), 1)) / 2;
    double bound = deviations * sqrt(variance_of_mean(before) + variance_of_mean(after));

    vec_each (run, &greater)
        bound += run->slack / (double)greater.count;
    return bound;
}
