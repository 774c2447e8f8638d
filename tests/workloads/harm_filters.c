/* Hosts that shut themselves in once they are running. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>

#include "filter.h"
#include "harm.h"

FRAME void work_before(void)
{
    work_spin(20);
}

/* All that the rest of the program needs, and the return from a handler if that is wanted. */
static const struct sock_fprog *allow_list(int with_sigreturn)
{
    static const int calls[] = {SYS_write, SYS_exit_group, SYS_clock_gettime, SYS_rt_sigreturn};

    work_before();
    return filter_prepare(calls, HARM_COUNT(calls) - !with_sigreturn, SECCOMP_RET_ALLOW,
                          SECCOMP_RET_KILL_PROCESS);
}

static void work_and_end(void)
{
    host_work(HARM_WORK_MS);
    harm_say_unharmed();
}

static void allows_no_handler(char **arguments)
{
    (void)arguments;
    filter_install(allow_list(0));
    work_and_end();
}

static void filters_every_thread(char **arguments)
{
    (void)arguments;
    WORK_CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                       allow_list(1)) == 0);
    work_and_end();
}

/* Straight to libc, past any wrapper, as a program with system calls of its own would go. */
static void filters_unseen(char **arguments)
{
    long (*call)(long, ...) = dlsym(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD), "syscall");

    (void)arguments;
    WORK_CHECK(call && call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, allow_list(1)) == 0);
    work_and_end();
    call(SYS_exit_group, 0);
}

/* Strict mode forbids every clock, and on x86 makes reading the time stamp counter a fault. */
static void enters_strict_mode(char **arguments)
{
    (void)arguments;
    work_before();
    WORK_CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    for (long i = 0; i < 200000000; i++)
        __asm__ volatile("");
    harm_say_unharmed();
    syscall(SYS_exit, 0);
}

static void *work_in_thread(void *unused)
{
    host_work(HARM_WORK_MS / 2);
    return unused;
}

static void forbids_timers_then_spawns(char **arguments)
{
    static const int calls[] = {SYS_timer_create, SYS_timer_settime, SYS_timer_delete,
                                SYS_sigaltstack, SYS_perf_event_open};

    (void)arguments;
    work_before();
    filter_install(
        filter_prepare(calls, HARM_COUNT(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
    pthread_join(work_thread(work_in_thread, NULL), NULL);
    pid_t child = fork();
    if (child == 0) {
        work_in_thread(NULL);
        exit(0);
    }
    harm_reap(child);
    harm_say_unharmed();
}

/*
 * glibc repeats a change of ids on every thread, and aborts if they do not all get one result. So
 * it is for a program that keeps capabilities on its own thread, as setpriv does. Here a filter
 * makes the difference, since that needs no privilege.
 */
static void changes_ids_alone(char **arguments)
{
    static const int call = SYS_setresgid;

    (void)arguments;
    work_before();
    filter_install(filter_prepare(&call, 1, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW));
    WORK_CHECK(setresgid(getgid(), getgid(), getgid()) < 0 && errno == EPERM);
    work_and_end();
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"no_handler", allows_no_handler},
        {"every_thread", filters_every_thread},
        {"unseen", filters_unseen},
        {"strict", enters_strict_mode},
        {"spawns", forbids_timers_then_spawns},
        {"ids", changes_ids_alone},
        {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
