/* How much of a profile's time has a whole stack with a known leaf, and why the rest has not. */
#ifndef PROFD_MODEL_EXPLAINED_H
#define PROFD_MODEL_EXPLAINED_H

#include <stdint.h>

enum explanation {
    EXPLAINED,
    UNEXPLAINED_KERNEL,    /* with no caller */
    UNEXPLAINED_NO_STACK,  /* nothing sampled it, or read its stack */
    UNEXPLAINED_TOO_BRIEF, /* pooled sleeps that no catch accounts for */
    UNEXPLAINED_CUT,
    UNEXPLAINED_CODE,   /* its leaf is in generated code that nothing names */
    UNEXPLAINED_SCRIPT, /* its inner frames changed while they were read from outside */
    UNEXPLAINED_LOST,
    EXPLANATION_COUNT
};

struct explained {
    uint64_t ns[EXPLANATION_COUNT];
};

static inline uint64_t explained_total_ns(const struct explained *explained)
{
    uint64_t total_ns = 0;

    for (enum explanation each = 0; each < EXPLANATION_COUNT; each++)
        total_ns += explained->ns[each];
    return total_ns;
}

/* From 0 to 1. With no time at all, nothing is left to explain. */
static inline double explained_share(const struct explained *explained, enum explanation part)
{
    uint64_t total_ns = explained_total_ns(explained);
    return total_ns ? (double)explained->ns[part] / (double)total_ns : part == EXPLAINED;
}

/* Rounded down, so that 100 means all. */
static inline double explained_percent(const struct explained *explained)
{
    return (int)(100 * explained_share(explained, EXPLAINED));
}

static inline enum explanation explained_worst_cause(const struct explained *explained)
{
    enum explanation worst = EXPLAINED + 1;

    for (enum explanation each = worst; each < EXPLANATION_COUNT; each++)
        if (explained->ns[each] > explained->ns[worst])
            worst = each;
    return worst;
}

#endif
