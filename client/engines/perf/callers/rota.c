/* Tests each site in proportion to the root of its share, which makes the errors least. */
#include "client/engines/perf/callers/rota.h"

#include "client/os/arithmetic.h"
#include "client/os/clock.h"

#define MEMORY_NS (256 * OS_MS)
/* The most that a catch stands for, and the most at a site that is new or was idle. */
#define WEIGHT_MAX_NS (256 * OS_MS)
#define FIRST_WEIGHT_NS (12 * OS_MS)
#define FIRST_PATIENCE_NS (3 * OS_MS)
/* Each time that a site has been idle for this long, its tests grow rarer. */
#define IDLE_STEP_NS (6 * OS_MS)
#define ABSENCE_MAX_NS (256 * OS_MS)
#define TEST_NS (2 * OS_MS)

#define TESTS_KEPT 0.97f

enum {
    FIRST_TESTS = 3,
    IDLE_STEPS_MAX = 16,
    WEIGHT_PATIENCES_MAX = 4,
};

void rota_follow(struct rota *rota, uint64_t cpu_ns, uint64_t kernel_ns)
{
    float spent_ns = (float)excess(cpu_ns, rota->seen_cpu_ns);
    float kept = (float)MEMORY_NS / ((float)MEMORY_NS + spent_ns);

    rota->cpu_ns = rota->cpu_ns * kept + spent_ns;
    rota->kernel_ns = rota->kernel_ns * kept + (float)excess(kernel_ns, rota->seen_kernel_ns);
    rota->caught_ns *= kept;
    rota->seen_cpu_ns = most(cpu_ns, rota->seen_cpu_ns);
    rota->seen_kernel_ns = kernel_ns;
}

void rota_see_in_user(struct rota *rota, uint64_t cpu_ns)
{
    uint64_t absence_ns = least(excess(cpu_ns, rota->in_user_ns), ABSENCE_MAX_NS);

    rota->absence_ns -= rota->absence_ns * absence_ns / (4 * ABSENCE_MAX_NS);
    rota->absence_ns = most(rota->absence_ns, absence_ns);
    rota->in_user_ns = cpu_ns;
}

float rota_kernel_share(const struct rota *rota)
{
    return rota->kernel_ns / (rota->cpu_ns + 1);
}

float rota_uncaught_share(const struct rota *rota)
{
    return (rota->kernel_ns - rota->caught_ns) / (rota->cpu_ns + 1);
}

uint64_t rota_patience_ns(const struct rota *rota, size_t place)
{
    const struct rota_site *site = &rota->sites[place];
    return most(site->patience_ns, site->tests < FIRST_TESTS ? FIRST_PATIENCE_NS : 0);
}

/* Squared, which keeps the order and needs no root. */
static float urgency_of(const struct rota_site *site, uint64_t cpu_ns)
{
    uint64_t rarity = 1 + least(site->idle_ns / IDLE_STEP_NS, IDLE_STEPS_MAX);
    float untested_ns = (float)excess(cpu_ns, site->tested_ns) / (float)rarity;
    float share = (site->catches + 0.5f) / (site->tests + 2);

    return untested_ns * untested_ns * share / (float)(TEST_NS + site->patience_ns);
}

size_t rota_choose(struct rota *rota, size_t count, uint64_t cpu_ns)
{
    size_t best = 0;

    for (size_t i = 0; i < count; i++) {
        if (!rota->sites[i].tested_ns)
            rota->sites[i].tested_ns = excess(cpu_ns, FIRST_WEIGHT_NS) + 1;
        if (urgency_of(&rota->sites[i], cpu_ns) > urgency_of(&rota->sites[best], cpu_ns))
            best = i;
    }
    return best;
}

uint64_t rota_record(struct rota *rota, size_t place, uint64_t cpu_ns, enum rota_outcome outcome,
                     uint64_t latency_ns)
{
    struct rota_site *site = &rota->sites[place];
    uint64_t weight_ns = least(excess(cpu_ns, site->tested_ns),
                               WEIGHT_MAX_NS + WEIGHT_PATIENCES_MAX * site->patience_ns);

    site->tested_ns = most(cpu_ns, 1);
    site->tests = site->tests * TESTS_KEPT + 1;
    site->catches = site->catches * TESTS_KEPT + (outcome == ROTA_CAUGHT);
    site->idle_ns = outcome == ROTA_IDLE ? site->idle_ns + latency_ns : 0;
    if (outcome != ROTA_CAUGHT)
        return 0;
    site->patience_ns = most(site->patience_ns - site->patience_ns / 8, 2 * latency_ns);
    rota->caught_ns += (float)weight_ns;
    return weight_ns;
}

void rota_revive(struct rota *rota, size_t place, uint64_t cpu_ns)
{
    struct rota_site *site = &rota->sites[place];

    if (site->idle_ns < 2 * IDLE_STEP_NS)
        return;
    site->idle_ns = IDLE_STEP_NS;
    site->tested_ns = most(site->tested_ns, excess(cpu_ns, FIRST_WEIGHT_NS));
}
