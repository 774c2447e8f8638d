/* Unsigned arithmetic that cannot wrap. */
#ifndef PROFD_OS_ARITHMETIC_H
#define PROFD_OS_ARITHMETIC_H

#include <stdint.h>

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a less b, or 0. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

#endif
