/* Random distances between samples. Integers only, to leave the host's floating-point flags. */
#ifndef PROFD_HEAP_RANDOM_H
#define PROFD_HEAP_RANDOM_H

#include <stdint.h>

/* SplitMix64. Any state will do. */
static inline uint64_t heap_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15ull;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
}

/* An exponential variate of that mean, rounded down. The mean must be below 2^56. */
static inline uint64_t heap_random_distance(uint64_t *state, uint64_t mean)
{
    enum {
        FRACTION_BITS = 24
    };
    const uint64_t ln2 = 0xb17217f8; /* in 32 bits of fraction */
    uint64_t bits = heap_random(state) | 1, fraction = 0;
    unsigned zeros = (unsigned)__builtin_clzll(bits);
    uint64_t mantissa = bits << zeros >> 32;

    /* Each squaring gives one more bit of the mantissa's logarithm. */
    for (int i = 0; i < FRACTION_BITS; i++) {
        mantissa *= mantissa;
        uint64_t carry = mantissa >> 63;
        mantissa >>= 31 + carry;
        fraction = fraction << 1 | carry;
    }
    uint64_t halvings = ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
    return (uint64_t)((__uint128_t)(halvings * ln2) * mean >> (FRACTION_BITS + 32));
}

#endif
