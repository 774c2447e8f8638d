/* Reads the stack of a sleeping thread, without waking it. */
#ifndef PROFD_TASKS_SLEEPERS_H
#define PROFD_TASKS_SLEEPERS_H

#include "client/tasks/tasks.h"

/*
 * Fills in the system call and the registers, or leaves known_registers 0 where they are hidden.
 * Returns 0 if the thread is blocked, -EBUSY if it is runnable, -ESRCH if it has ended.
 */
int sleepers_locate(struct tasks *tasks, struct thread *thread, struct wire_stack *place);

/* Copies the stack at that place into the scratch memory. Gives `stack`; NULL if hidden. */
struct ledger_stack *sleepers_copy(struct tasks *tasks, struct thread *thread,
                                   const struct wire_stack *place, struct ledger_stack *stack);

/* 0 if the stacks of the process's sleeping threads can be read. */
int sleepers_probe(pid_t pid);

#endif
