/* Whether this user may have perf events, and what would allow them. */
#include "client/engines/perf/access.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/engines/perf/rings.h"
#include "client/os/perf_event.h"
#include "client/os/seccomp.h"
#include "client/os/syscall.h"

int perf_access_probe(pid_t pid, bool with_kernel)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .disabled = 1,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1};
    int fd = os_perf_event_is_safe() ? os_perf_event_open(&attributes, pid, -1, -1) : -EPERM;

    if (fd < 0)
        return fd;
    os_close_fd(fd);
    return 0;
}

void perf_access_explain(int status, char message[SAMPLER_MESSAGE_SIZE])
{
    long paranoia = os_kernel_setting("perf_event_paranoid", 2);
    bool is_filtered = status != -EACCES && os_seccomp_filters(0) > 0;

    if (status == -EMFILE)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events need a descriptor for each thread on each CPU, more than the limit "
                 "on open files allows; raise it with `ulimit -n`");
    else if (status == -ENOBUFS)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events need %d KiB of locked memory for each CPU, more than the limit "
                 "allows; raise it with `ulimit -l`",
                 PERF_RING_BYTES_MIN >> 10);
    else if (is_filtered && paranoia > 2)
        /* At Debian's and Ubuntu's levels, the capability that is meant for this is not enough. */
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused by a seccomp filter, and kernel.perf_event_paranoid is "
                 "%ld; allow perf_event_open in the filter and set that to 2 (for Docker, "
                 "`--cap-add SYS_ADMIN` does for both)",
                 paranoia);
    else if (is_filtered)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused by a seccomp filter; allow perf_event_open in it (for "
                 "Docker, `--cap-add PERFMON`)");
    else if (paranoia > 2)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused, as kernel.perf_event_paranoid is %ld; to allow them, "
                 "run `sudo sysctl kernel.perf_event_paranoid=2`",
                 paranoia);
    else
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused (%s); `profd doctor` says what this machine allows",
                 strerror(-status));
}
