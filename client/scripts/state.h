/* What a sampler keeps in order to read scripts from outside. Zeroed ones know nothing yet. */
#ifndef PROFD_SCRIPTS_STATE_H
#define PROFD_SCRIPTS_STATE_H

#include "client/scripts/python/layout.h"
#include "client/scripts/ruby/outside.h"

struct scripts_sampler {
    struct scripts_room *room; /* mapped when the first script is met */
    uint64_t epoch;            /* as in script_workspace */
    uint64_t due_ns;
    bool is_reading, has_warned;
};

struct scripts_process {
    struct python python; /* its layout's minor is 0 unless it can be read */
    struct ruby ruby;
    uint64_t salt;
    uint64_t search_due_ns, listing_due_ns;
    uint32_t searches;
};

struct scripts_thread {
    uint64_t state;              /* the runtime's own struct for it, or 0 */
    uint64_t listing_due_ns;     /* while it has none */
    struct scripts_reads *reads; /* mapped once it is seen running */
};

#endif
