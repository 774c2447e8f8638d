/* Tests each site in proportion to the root of its share, which makes the errors least. */
#include "client/engines/perf/callers/rota.h"

#include "client/os/arithmetic.h"
#include "client/os/clock.h"

#define MEMORY_NS (256 * OS_MS)
/* The most that a catch stands for, and the most at a site that is new or was idle. */
#define WEIGHT_MAX_NS (256 * OS_MS)
#define FIRST_WEIGHT_NS (12 * OS_MS)

#define TESTS_KEPT 0.97f

enum {
    IDLE_TESTS_MAX = 5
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

float rota_kernel_share(const struct rota *rota)
{
    return rota->kernel_ns / (rota->cpu_ns + 1);
}

float rota_uncaught_share(const struct rota *rota)
{
    return (rota->kernel_ns - rota->caught_ns) / (rota->cpu_ns + 1);
}

static uint64_t clock_of(const struct rota *rota, uint64_t cpu_ns)
{
    return excess(cpu_ns, rota->known_ns);
}

/* Squared, which keeps the order and needs no root. */
static float urgency_of(const struct rota_site *site, uint64_t now_ns)
{
    float untested_ns = (float)excess(now_ns, site->tested_ns) + 1;
    float share = (site->catches + 0.5f) / (site->tests + 2);

    return untested_ns * untested_ns * share / (float)(1u << 2 * site->idle_tests);
}

size_t rota_choose(struct rota *rota, size_t count, uint64_t cpu_ns)
{
    uint64_t now_ns = clock_of(rota, cpu_ns);
    size_t best = 0;

    for (size_t i = 0; i < count; i++) {
        if (!rota->sites[i].tested_ns)
            rota->sites[i].tested_ns = excess(now_ns, FIRST_WEIGHT_NS) + 1;
        if (urgency_of(&rota->sites[i], now_ns) > urgency_of(&rota->sites[best], now_ns))
            best = i;
    }
    return best;
}

uint64_t rota_record(struct rota *rota, size_t place, uint64_t cpu_ns, enum rota_outcome outcome,
                     uint64_t latency_ns)
{
    struct rota_site *site = &rota->sites[place];
    uint64_t now_ns = clock_of(rota, cpu_ns);
    uint64_t weight_ns = least(excess(now_ns, site->tested_ns), WEIGHT_MAX_NS) + latency_ns;

    site->tested_ns = most(now_ns, 1);
    site->tests = site->tests * TESTS_KEPT + 1;
    site->catches = site->catches * TESTS_KEPT + (outcome == ROTA_CAUGHT);
    site->idle_tests =
        outcome == ROTA_IDLE ? (uint8_t)least(site->idle_tests + 1u, IDLE_TESTS_MAX) : 0;
    if (outcome != ROTA_CAUGHT)
        return 0;
    rota->known_ns += latency_ns;
    rota->caught_ns += (float)weight_ns;
    return weight_ns;
}

void rota_revive(struct rota *rota, size_t place, uint64_t cpu_ns)
{
    struct rota_site *site = &rota->sites[place];

    if (site->idle_tests < 2)
        return;
    site->idle_tests = 1;
    site->tested_ns = most(site->tested_ns, excess(clock_of(rota, cpu_ns), FIRST_WEIGHT_NS));
}
