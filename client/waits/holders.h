/* Finds the process that has the other end of a pipe or a socket open. */
#ifndef PROFD_WAITS_HOLDERS_H
#define PROFD_WAITS_HOLDERS_H

#include "client/tasks/tasks.h"

enum {
    HOLDERS_SLOTS = 1 << 14
};

enum holders_end {
    HOLDERS_SOCKET = 1,
    HOLDERS_PIPE_READER,
    HOLDERS_PIPE_WRITER,
};

struct holder {
    uint64_t key;
    uint32_t round; /* of scanning; a slot from an earlier one is free */
    pid_t pid;      /* 0 if there are several, and none is the child of the others */
    pid_t last_pid;
    uint32_t processes; /* that have it open */
};

/* A zeroed one is empty. */
struct holders {
    uint32_t round, count;
    uint64_t scanned_ns, rested_ns; /* until the second, it will not scan again */
    bool has_strangers;             /* it has looked beyond the recorded processes */
    bool is_whole;                  /* and had the time and the room for all that it may read */
    bool was_resting; /* set when it could not answer for that reason; its user clears it */
    struct holder slots[HOLDERS_SLOTS];
};

/*
 * The answer is no older than not_before_ns, unless the last scan was dear and has only just been
 * made. With `everywhere` it is always that new, and counts processes that are not recorded too.
 */
struct holder holders_find(struct holders *holders, const struct tasks *tasks, uint64_t inode,
                           enum holders_end end, uint64_t not_before_ns, bool everywhere);

/* The inode in a link such as "pipe:[42]", if it opens with that prefix; else 0. */
uint64_t holders_inode(const char *link, const char *prefix);

#endif
