/* Works out from a sleeper's system call what it waits for. */
#ifndef PROFD_WAITS_INSPECT_H
#define PROFD_WAITS_INSPECT_H

#include "client/waits/budget.h"
#include "client/waits/descriptors.h"

enum inspect_depth {
    INSPECT_THRIFTY, /* trusts recent answers, and searches only as the budget allows */
    INSPECT_AFRESH,
};

/* Zeroed at first, but for the budget. */
struct inspector {
    struct budget searches; /* through other processes' files and the kernel's tables */
    struct descriptors descriptors;
};

struct wait_call inspect_call(const struct wire_stack *place);

/* Brings thread->wait.found up to date. */
void inspect(struct tasks *tasks, struct inspector *inspector, struct thread *thread,
             enum inspect_depth depth);

/* Adds whether it is stopped, or in a sleep that no signal breaks. */
void inspect_state(const struct tasks *tasks, struct thread *thread);

/* Whether inspect has to read /proc for each such sleep, since no answer serves for the next. */
bool inspect_is_dear(const struct wait *wait);

#endif
