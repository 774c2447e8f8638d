/* Named ranges of addresses, each from a time on, of which later ones cover earlier ones. */
#ifndef PROFD_SYMBOLIZE_JIT_RANGES_H
#define PROFD_SYMBOLIZE_JIT_RANGES_H

#include <stdbool.h>

#include "daemon/base/map.h"
#include "daemon/base/vec.h"

enum {
    JIT_RANGES_TIDY = 1 << 19, /* from this many on, old ones that are covered are forgotten */
    JIT_RANGES_MAX = 1 << 22,  /* and here old ones that are not */
    JIT_NAMES_BYTES_MAX = 384 << 20, /* or here */
};

struct jit_range {
    uint64_t start, size, time_ns;
    char *name;
    uint32_t older; /* 1 + the index of the previous range in its bucket */
};

/* A zeroed one is empty. */
struct jit_ranges {
    VEC(struct jit_range) ranges; /* in the order of their arrival */
    struct map buckets; /* a size class and an address -> 1 + the index of the newest range */
    uint64_t classes;   /* a bit for each size class in use */
    size_t name_bytes;
    size_t tidy_at;      /* the count at which to forget next, if over JIT_RANGES_TIDY */
    bool has_overflowed; /* a name was forgotten that was still current */
};

/* Takes the name. */
void jit_ranges_add(struct jit_ranges *ranges, uint64_t time_ns, uint64_t start, uint64_t size,
                    char *name);

/* What was at the address at that time, else the first thing put there later, else NULL. */
const struct jit_range *jit_ranges_find(const struct jit_ranges *ranges, uint64_t address,
                                        uint64_t time_ns);

void jit_ranges_free(struct jit_ranges *ranges);

#endif
