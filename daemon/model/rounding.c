/*
 * Rounds samples to whole steps by error diffusion.
 *
 * Each stack carries its own remainder from sample to sample, so work that repeats with the period
 * of a step cannot alias. What a stack will have left at the end is known beforehand, and is the
 * first carry of the next stack in that state. So a state's total is as exact as one stack's, and a
 * stack that is too brief for a step of its own gets one with the right probability.
 */
#include "daemon/model/rounding.h"

/* Successive seeds spread evenly over a step, as the golden ratio's multiples do. */
static uint64_t first_carry(uint64_t step, uint32_t seed)
{
    uint64_t fraction = (1ull << 63) + seed * 0x9e3779b97f4a7c15ull;
    return (uint64_t)((__uint128_t)fraction * step >> 64);
}

void rounding_begin(struct rounding *rounding, const struct metric *metric,
                    const struct model_thread *thread, uint64_t step, uint32_t seed)
{
    uint64_t carries[WIRE_STATE_COUNT];

    *rounding = (struct rounding){.step = step};
    metric_each (sample, metric, thread)
        if (sample.value != step)
            tally_add(&rounding->carried, tally_key(sample.stack, sample.state, 0),
                      sample.value % step);

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        carries[state] = first_carry(step, seed);
    vec_each (entry, &rounding->carried) {
        uint64_t *carry = &carries[tally_state(entry)], remainders = entry->sum;
        entry->sum = *carry;
        *carry = (*carry + remainders) % step;
    }
}

uint64_t rounding_next(struct rounding *rounding, uint32_t stack, enum wire_state state,
                       uint64_t value)
{
    if (value == rounding->step)
        return 1;
    struct tally_entry *entry = tally_add(&rounding->carried, tally_key(stack, state, 0), value);
    uint64_t steps = entry->sum / rounding->step;
    entry->sum %= rounding->step;
    return steps;
}

void rounding_end(struct rounding *rounding)
{
    tally_free(&rounding->carried);
}
