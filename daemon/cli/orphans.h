/*
 * Under Yama, only our descendants can be read from outside, and a process whose parent ends is no
 * longer one. So there we adopt them, and must then reap them as init would have.
 */
#ifndef PROFD_CLI_ORPHANS_H
#define PROFD_CLI_ORPHANS_H

#include <stdbool.h>
#include <sys/types.h>

/* False where there is no need. These and orphans_reap are for the main thread. */
bool orphans_adopt(void);
void orphans_stop_adopting(void);

/* Leaves the two children that someone else waits for. */
void orphans_reap(pid_t command, pid_t witness);

/* One that the command, which has ended and is not reaped, left in its process group; or 0. */
pid_t orphans_find(pid_t command);

#endif
