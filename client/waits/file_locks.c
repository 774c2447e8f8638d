/* Reads from /proc/locks who holds the lock that a process waits for. */
#include "client/waits/file_locks.h"

#include <stdlib.h>
#include <string.h>

struct search {
    pid_t waiter;
    pid_t last_holder; /* each lock is followed by those that wait for it */
    pid_t holder;      /* -1 if it has no pid, or the waiter's threads wait for several */
};

/* Such as "1: POSIX  ADVISORY  WRITE 4711 08:01:42 0 EOF", with "->" before a waiter's kind. */
static void visit_line(void *context, char *line)
{
    struct search *search = context;
    char *arrow = strstr(line, "->"), *at = arrow ? arrow : line;

    for (int field = 0; field < 4; field++) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    pid_t pid = (pid_t)strtol(at, NULL, 10);
    if (!arrow)
        search->last_holder = pid;
    else if (pid == search->waiter)
        search->holder =
            search->holder && search->holder != search->last_holder ? -1 : search->last_holder;
}

void file_locks_find_holder(pid_t pid, struct wait_finding *found)
{
    struct search search = {.waiter = pid};
    int fd = os_open("/proc/locks");

    if (fd >= 0)
        os_each_piece(fd, '\n', visit_line, &search);
    os_close(&fd);
    if (search.holder != found->peer_pid)
        *found->peer_name = 0;
    found->peer_pid = search.holder > 0 ? search.holder : 0;
    found->needs_peer = found->peer_pid;
}
