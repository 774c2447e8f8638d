/* The calls in a binary that lead to one function, found by a scan of its code and cached. */
#ifndef PROFD_UNWIND_CALL_SITES_H
#define PROFD_UNWIND_CALL_SITES_H

#include "daemon/base/intern.h"
#include "daemon/unwind/tail_calls.h"

struct call_sites {
    VEC(uint64_t) returns; /* the address after each call */
    struct intern stubs;   /* in the function's own binary: what others call its entries */
};

/*
 * The cache is a map that starts zeroed. The function may lie in another binary, which must have
 * been asked for just before. Only for a processor whose instructions all have one size.
 */
const struct call_sites *call_sites_find(struct map *cache, struct binary *binary,
                                         struct code_range function);
void call_sites_forget(struct map *cache);

#endif
