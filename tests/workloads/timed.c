/* timed FILE CMD ARGS: runs a command, and writes its times, children included, in ms as JSON. */
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "work.h"

static double ms_of(struct timeval time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
    uint64_t start_ns = work_clock_ns(CLOCK_MONOTONIC);
    struct rusage usage;
    int status;
    pid_t pid;

    WORK_CHECK(argc > 2 && posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ) == 0);
    WORK_CHECK(wait4(pid, &status, 0, &usage) == pid);
    uint64_t end_ns = work_clock_ns(CLOCK_MONOTONIC);
    FILE *file = fopen(argv[1], "w");
    WORK_CHECK(file);
    fprintf(file, "{\"start\": %.3f, \"end\": %.3f, \"cpu\": %.3f}\n", (double)start_ns / 1e6,
            (double)end_ns / 1e6, ms_of(usage.ru_utime) + ms_of(usage.ru_stime));
    fclose(file);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
