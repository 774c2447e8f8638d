/* One thread that is traced for a moment. All of these must come from one thread of ours. */
#ifndef PROFD_ENGINES_PAUSE_TRACEE_H
#define PROFD_ENGINES_PAUSE_TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct tracee {
    pid_t pid, tid;
    uint64_t since_ns;
    int held_signal; /* it stopped to take this one, which it must still get */
};

enum tracee_state {
    TRACEE_RUNNING,
    TRACEE_STOPPED, /* until tracee_release */
    TRACEE_GONE,
};

/* Leak checkers and crash reporters trace their host from a child that has no exit signal. */
bool tracee_may_have_own_tracer(pid_t pid, pid_t tid);

/* Asks it to stop. `others` are all that are traced now. Returns 0 or a negative errno. */
int tracee_interrupt(const struct tracee *tracee, const struct tracee *others, size_t count);

/* Never waits. One that has ended goes on to its parent, unless that is the caller. */
enum tracee_state tracee_check(struct tracee *tracee);

/* False if it has been killed meanwhile, so that it must be checked again. */
bool tracee_release(const struct tracee *tracee);

#endif
