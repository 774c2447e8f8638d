/*
 * Rounds slices to whole steps by error diffusion.
 *
 * Each stack carries its own remainder from slice to slice, so work that repeats with the period of
 * a step cannot alias. What a stack will have left at the end is known beforehand, and is the first
 * carry of the next stack in that state. So a state's total is as exact as one stack's, and a stack
 * that is too brief for a step of its own gets one with the right probability.
 */
#include "daemon/model/rounding.h"

/* Successive seeds spread evenly over a step, as the golden ratio's multiples do. */
static uint64_t first_carry_ns(uint64_t step_ns, uint32_t seed)
{
    uint64_t fraction = (1ull << 63) + seed * 0x9e3779b97f4a7c15ull;
    return (uint64_t)((__uint128_t)fraction * step_ns >> 64);
}

void rounding_begin(struct rounding *rounding, const struct model_slices *slices, uint64_t step_ns,
                    uint32_t seed)
{
    uint64_t carry_ns[WIRE_STATE_COUNT];

    *rounding = (struct rounding){.step_ns = step_ns};
    vec_each (slice, slices)
        if (slice->duration_ns != step_ns)
            tally_add(&rounding->carried, tally_key(slice->stack, slice->state, 0),
                      slice->duration_ns % step_ns);

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        carry_ns[state] = first_carry_ns(step_ns, seed);
    vec_each (entry, &rounding->carried) {
        uint64_t *carry = &carry_ns[tally_state(entry)], remainders_ns = entry->sum;
        entry->sum = *carry;
        *carry = (*carry + remainders_ns) % step_ns;
    }
}

uint64_t rounding_next(struct rounding *rounding, const struct model_slice *slice)
{
    if (slice->duration_ns == rounding->step_ns)
        return 1;
    struct tally_entry *entry =
        tally_add(&rounding->carried, tally_key(slice->stack, slice->state, 0), slice->duration_ns);
    uint64_t steps = entry->sum / rounding->step_ns;
    entry->sum %= rounding->step_ns;
    return steps;
}

void rounding_end(struct rounding *rounding)
{
    tally_free(&rounding->carried);
}
