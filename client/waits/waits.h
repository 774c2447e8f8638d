/* Finds out what each sleep waits for and on whom, within a fixed share of a CPU. */
#ifndef PROFD_WAITS_WAITS_H
#define PROFD_WAITS_WAITS_H

#include "client/tasks/tasks.h"

struct waits *waits_new(bool looks_up); /* NULL if there is no memory */
void waits_free(struct waits *waits);

/* The ledger has just been given the stack of this sleep, which was found at that place. */
void waits_begin(struct tasks *tasks, struct thread *thread, const struct wire_stack *place);

/* Looks again at the sleeps that go on: for a new holder, a stop or a deadlock. */
void waits_tend(struct tasks *tasks, uint64_t now_ns);

/* Looks for deadlocks among all threads, whether or not they are due. */
void waits_finish(struct tasks *tasks, uint64_t now_ns);

/* Before the thread is freed. */
void waits_forget(struct tasks *tasks, struct thread *thread);

#endif
