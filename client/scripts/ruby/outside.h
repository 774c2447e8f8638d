/* What can be read of a CRuby from another thread or process: who has its lock, and who waits. */
#ifndef PROFD_SCRIPTS_RUBY_OUTSIDE_H
#define PROFD_SCRIPTS_RUBY_OUTSIDE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct ruby {
    int version[2];
    uint64_t ractor_variable; /* where the main Ractor's address is kept; 0 if that is no use */
};

/* False if the process has no Ruby, or has yet to load it. */
bool ruby_find_outside(struct ruby *ruby, pid_t tid);

/* The lock's address if a sleep on that futex waits for it, with its holder's tid or 0. Else 0. */
uint64_t ruby_awaited_lock(const struct ruby *ruby, pid_t tid, uint64_t futex, pid_t *holder);

#endif
