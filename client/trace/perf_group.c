/* Opens and reads groups of counting perf events. */
#include "client/trace/perf_group.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/os/perf_event.h"
#include "client/os/proc.h"

static uint64_t id_of(int fd)
{
    uint64_t id = 0;
    return syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
}

static bool is_ours(const struct perf_group *group, size_t event)
{
    return group->ids[event] && id_of(group->fds[event]) == group->ids[event];
}

void perf_group_close(struct perf_group *group)
{
    for (size_t i = 0; i < PERF_GROUP_EVENTS; i++)
        if (is_ours(group, i))
            syscall(SYS_close, group->fds[i]);
    *group = (struct perf_group){0};
}

static int open_group(struct perf_group *group, const struct perf_group_events *events, pid_t tid,
                      bool inherit)
{
    *group = (struct perf_group){0};
    for (size_t i = 0; i < PERF_GROUP_EVENTS; i++) {
        struct perf_event_attr attributes = {
            .type = events->type,
            .config = events->configs[i],
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = i == 0,
            .exclude_kernel = 1,
            .exclude_hv = 1,
            .inherit = inherit,
        };
        if (inherit)
            os_perf_event_inherit_to_threads_only(&attributes);
        group->fds[i] = os_perf_event_open(&attributes, tid, -1, i ? group->fds[0] : -1);
        if (group->fds[i] < 0) {
            int status = group->fds[i];
            perf_group_close(group);
            return status;
        }
        group->ids[i] = id_of(group->fds[i]);
    }
    syscall(SYS_ioctl, group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    return 0;
}

int perf_group_open_thread(struct perf_group *group, const struct perf_group_events *events)
{
    *group = (struct perf_group){0};
    return os_perf_event_is_safe() ? open_group(group, events, 0, false) : -EPERM;
}

struct threads {
    size_t count; /* may be more than there is room for */
    pid_t tids[PERF_GROUP_THREADS_MAX];
};

static void add_thread(void *context, pid_t tid)
{
    struct threads *threads = context;
    if (threads->count++ < PERF_GROUP_THREADS_MAX)
        threads->tids[threads->count - 1] = tid;
}

/* Listed before any is opened, so that no thread is counted both directly and by inheritance. */
int perf_group_open_process(struct perf_groups *groups, const struct perf_group_events *events)
{
    struct threads threads = {0};
    int folder = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);

    groups->count = 0;
    if (folder < 0)
        return -errno;
    os_each_number(folder, add_thread, &threads);
    syscall(SYS_close, folder);
    int status = threads.count > PERF_GROUP_THREADS_MAX ? -EMFILE
                 : os_perf_event_is_safe()              ? 0
                                                        : -EPERM;
    for (size_t i = 0; status == 0 && i < threads.count; i++) {
        status = open_group(&groups->items[groups->count], events, threads.tids[i], true);
        groups->count += status == 0;
        status = status == -ESRCH ? 0 : status;
    }
    while (status < 0 && groups->count)
        perf_group_close(&groups->items[--groups->count]);
    return status;
}

bool perf_group_read(const struct perf_group *groups, size_t count,
                     uint64_t totals[PERF_GROUP_EVENTS])
{
    for (size_t event = 0; event < PERF_GROUP_EVENTS; event++)
        totals[event] = 0;
    for (size_t i = 0; i < count; i++) {
        struct {
            uint64_t count, enabled_ns, running_ns, values[PERF_GROUP_EVENTS];
        } reading = {0};
        if (!is_ours(&groups[i], 0) ||
            syscall(SYS_read, groups[i].fds[0], &reading, sizeof reading) != sizeof reading ||
            reading.running_ns != reading.enabled_ns)
            return false;
        for (size_t event = 0; event < PERF_GROUP_EVENTS; event++)
            totals[event] += reading.values[event];
    }
    return count > 0;
}
