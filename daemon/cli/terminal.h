/* The standard descriptors, and the terminal that they may lead to. */
#ifndef PROFD_CLI_TERMINAL_H
#define PROFD_CLI_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * First of all. Fills any of descriptors 0 to 2 that is closed, so that no file of ours lands
 * there. Using it still fails, and a command that we run finds it closed.
 */
void terminal_prepare(void);

/* One of the three that was a terminal at the start, or -1. poll gives POLLHUP once it has gone. */
int terminal_descriptor(void);

/* Whether stderr is a terminal that this process may draw on now. */
bool terminal_is_in_foreground(void);

/* Whether that process reads or writes the terminal of our stderr. */
bool terminal_is_shared_with(pid_t pid);

/* Dies of SIGINT, which is how a shell knows to leave its loop or its script. */
void terminal_die_of_interrupt(void);

#endif
