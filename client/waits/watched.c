/* Lists the descriptors that a sleeper's system call watches. */
#include "client/waits/watched.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "client/os/arithmetic.h"

enum {
    POLLED_MAX = 64, /* any more are counted unseen */
    SELECTED_WORDS = 1024 / 64,
};

static void add(struct watched *watched, int fd, bool is_written)
{
    if (!watched->count)
        watched->is_written = is_written;
    if (watched->count < WATCHED_LISTED)
        watched->fds[watched->count] = fd;
    watched->count++;
}

static bool list_polled(pid_t tid, uint64_t address, uint32_t count, struct watched *watched)
{
    struct pollfd polled[POLLED_MAX];
    size_t seen = least(count, POLLED_MAX), size = seen * sizeof *polled;

    if (seen && os_read_memory(tid, address, polled, size) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < seen; i++)
        if (polled[i].fd >= 0)
            add(watched, polled[i].fd, !(polled[i].events & POLLIN));
    if (watched->count >= WATCHED_LISTED)
        watched->count += count - (uint32_t)seen;
    return watched->count || count == seen;
}

static bool list_selected(pid_t tid, const uint64_t *arguments, struct watched *watched)
{
    uint64_t sets[2][SELECTED_WORDS] = {0};
    size_t count = least((uint32_t)arguments[0], sizeof *sets * 8), size = (count + 63) / 64 * 8;

    for (size_t i = 0; i < 2; i++)
        if (size && arguments[1 + i] &&
            os_read_memory(tid, arguments[1 + i], sets[i], size) != (ssize_t)size)
            return false;
    for (size_t fd = 0; fd < count; fd++)
        if ((sets[0][fd / 64] | sets[1][fd / 64]) >> fd % 64 & 1)
            add(watched, (int)fd, !(sets[0][fd / 64] >> fd % 64 & 1));
    return watched->count || count == (uint32_t)arguments[0];
}

bool watched_by_call(pid_t tid, const struct wait_call *call, struct watched *watched)
{
    *watched = (struct watched){0};
    switch (call->kind) {
    case CALL_POLL:
        return list_polled(tid, call->arguments[0], (uint32_t)call->arguments[1], watched);
    case CALL_SELECT:
        return list_selected(tid, call->arguments, watched);
    case CALL_READ:
    case CALL_WRITE:
    case CALL_SOCKET:
    case CALL_SYNC:
    case CALL_EPOLL:
        add(watched, (int)call->arguments[0], call->kind == CALL_WRITE);
        return true;
    default:
        return false;
    }
}

static void visit_line(void *watched, char *line)
{
    if (strncmp(line, "tfd:", 4) == 0)
        add(watched, (int)strtol(line + 4, NULL, 10), false);
}

struct watched watched_by_epoll(pid_t tid, int epoll_fd)
{
    struct watched watched = {0};
    int fd = os_open("/proc/%d/fdinfo/%d", tid, epoll_fd);

    if (fd >= 0)
        os_each_piece(fd, '\n', visit_line, &watched);
    os_close(&fd);
    return watched;
}
