/* Names the descriptors that a sleep is on, and remembers them for the sleeps that follow. */
#ifndef PROFD_WAITS_DESCRIPTORS_H
#define PROFD_WAITS_DESCRIPTORS_H

#include "client/waits/budget.h"
#include "client/waits/holders.h"
#include "client/waits/sockets.h"

enum {
    DESCRIPTORS_REMEMBERED = 2048
};

/* A zeroed one is empty. */
struct descriptors {
    struct descriptors_memo {
        uint64_t key;      /* of the process, the call and the numbers of its descriptors */
        uint64_t identity; /* of what those were */
        uint64_t first_ns, checked_ns, searched_ns;
        struct wait_finding found;
    } memos[DESCRIPTORS_REMEMBERED];
    struct holders holders;
    struct sockets sockets;
};

/* Fills in thread->wait.found, if the call has descriptors. With no budget it trusts nothing. */
void descriptors_inspect(const struct tasks *tasks, struct descriptors *descriptors,
                         struct thread *thread, struct budget *searches);

/* Just its type and its path. */
void descriptors_name(const struct thread *thread, int fd, struct wait_finding *found);

/* The longer something has lasted, the less often its peer is searched for. */
static inline bool descriptors_search_is_due(uint64_t first_ns, uint64_t searched_ns,
                                             uint64_t now_ns)
{
    return !searched_ns ||
           excess(now_ns, first_ns) > 4 * excess(searched_ns, first_ns) + 10 * OS_MS;
}

#endif
