/*
 * Passes on to a command each signal that was sent to profd alone, so that it gets every signal
 * once. Nothing in a signal says whether it went to a process or to its group, so a small process
 * stands in the group as a witness: what reached that one has reached the command too.
 */
#ifndef PROFD_CLI_RELAY_H
#define PROFD_CLI_RELAY_H

#include <signal.h>
#include <sys/signalfd.h>

/* A zeroed one is stopped. */
struct relay {
    pid_t command, witness;
    int channel;
};

/* All that would end a process and that a sender can mean for the command. */
void relay_signals(sigset_t *set);

/* Those signals must be blocked. Without a witness, it passes on all but the terminal's. */
void relay_start(struct relay *relay, pid_t command);
void relay_pass(const struct relay *relay, const struct signalfd_siginfo *caught);
void relay_stop(struct relay *relay);

#endif
