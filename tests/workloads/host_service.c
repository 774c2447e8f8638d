/*
 * A service that links the client and works until its input ends. For each line of input it
 * prints its resident memory, its CPU time and its longest stall since the last line, as JSON.
 */
#include <fcntl.h>
#include <poll.h>
#include <profd.h>

#include "work.h"

FRAME void serve_request(void)
{
    PROFD_ZONE("request");
    work_spin(2);
}

static long resident_kib(void)
{
    char text[128] = "", *at;
    int fd = open("/proc/self/statm", O_RDONLY);
    WORK_CHECK(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    strtol(text, &at, 10);
    return strtol(at, NULL, 10) * getpagesize() / 1024;
}

int main(void)
{
    struct pollfd input = {.events = POLLIN};
    uint64_t longest_ns = 0;
    long bare_kib = resident_kib();
    char line[64];

    WORK_CHECK(profd_start(NULL) == 0);
    work_say("ready");
    for (;;) {
        uint64_t start_ns = work_clock_ns(CLOCK_MONOTONIC);
        serve_request();
        uint64_t took_ns = work_clock_ns(CLOCK_MONOTONIC) - start_ns;
        longest_ns = took_ns > longest_ns ? took_ns : longest_ns;
        if (poll(&input, 1, 0) <= 0)
            continue;
        if (read(STDIN_FILENO, line, sizeof line) <= 0)
            break;
        uint64_t own_ns = work_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        printf("{\"addedKib\": %ld, \"cpu\": %.3f, \"clientCpu\": %.3f, \"longest\": %.3f}\n",
               resident_kib() - bare_kib, (double)own_ns / 1e6,
               (double)(work_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns) / 1e6,
               (double)longest_ns / 1e6);
        fflush(stdout);
        longest_ns = 0;
    }
    profd_stop();
    return 0;
}
