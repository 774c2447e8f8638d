/* killing_filter CALL CMD ARGS: runs a command under a seccomp filter that kills it for one system
 * call, as systemd's SystemCallFilter does. */
#include "filter.h"

static const struct {
    const char *name;
    int number;
} calls[] = {
    {"perf_event_open", SYS_perf_event_open},
    {"timer_create", SYS_timer_create},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof calls / sizeof *calls; i++) {
        if (strcmp(argv[1], calls[i].name) != 0)
            continue;
        filter_install(
            filter_prepare(&calls[i].number, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
        execvp(argv[2], argv + 2);
        perror(argv[2]);
    }
    return 127;
}
