/* Why a running thread gives no ticks: it is in a long system call, or out of the guest's reach. */
#ifndef PROFD_ENGINES_TIMER_SILENCE_H
#define PROFD_ENGINES_TIMER_SILENCE_H

#include "client/tasks/tasks.h"

/* Has the ledger wait for a tick if one will come, and otherwise counts the time as missed. */
void timer_silence_check(const struct tasks *tasks, struct thread *thread);

/*
 * Warns if the program has missed much, or with `is_over` even a little. `warned` has a bit for
 * each cause that has been given.
 */
void timer_silence_judge(struct tasks *tasks, struct process *process, bool is_over,
                         uint32_t *warned);

#endif
