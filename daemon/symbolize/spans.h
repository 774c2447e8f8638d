/* Named ranges of addresses, each from a time on, of which later ones cover earlier ones. */
#ifndef PROFD_SYMBOLIZE_SPANS_H
#define PROFD_SYMBOLIZE_SPANS_H

#include "daemon/base/map.h"
#include "daemon/base/vec.h"

enum {
    SPANS_MAX = 1 << 19, /* then old ones are forgotten, the covered ones first */
};

struct span {
    uint64_t start, size, time_ns;
    char *name;
    uint32_t older; /* 1 + the index of the previous span in its bucket */
};

/* A zeroed one is empty. */
struct spans {
    VEC(struct span) spans; /* in the order of their arrival */
    struct map buckets;     /* a size class and an address -> 1 + the index of the newest span */
    uint64_t classes;       /* a bit for each size class in use */
};

/* Takes the name. */
void spans_add(struct spans *spans, uint64_t time_ns, uint64_t start, uint64_t size, char *name);

/* What was at the address at that time, else the first thing put there later, else NULL. */
const char *spans_name_at(const struct spans *spans, uint64_t address, uint64_t time_ns);

void spans_free(struct spans *spans);

#endif
