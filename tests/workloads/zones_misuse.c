/* Calls the zone API in ways and places that it must survive. The first argument picks which. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <profd.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "tests/workloads/zones_common.h"

static void pass_nulls(void)
{
    const char *volatile no_format = NULL;

    profd_zone_begin(NULL, NULL, 0);
    profd_zone_text(NULL);
    profd_zone_message(no_format, 1);
    profd_zone_end();
    profd_instant(NULL, NULL, NULL);
    profd_counter(NULL, 1);
    profd_trigger(NULL);
    profd_lock_wait(NULL);
    profd_lock_acquired(NULL);
    profd_lock_gave_up(NULL);
    profd_lock_released(NULL);
    profd_lock_destroyed(NULL);
}

static void bad_values(void)
{
    static char huge[1 << 20];

    for (size_t i = 0; i + 2 < sizeof huge; i += 2)
        memcpy(huge + i, "\xc3\xa9", 2); /* NOLINT(bugprone-not-null-terminated-result) */
    errno = EDOM;
    PROFD_ZONE_END();
    PROFD_ZONE_MESSAGE("no zone is open");
    PROFD_ZONE_COLOR(1);
    pass_nulls();
    profd_zone_begin("huge", huge, ~0u);
    PROFD_ZONE_MESSAGE("%s", huge);
    profd_zone_end();
    profd_zone_begin("bad \xff\xfe \"<b>\x1b[2J", NULL, 0);
    profd_zone_end();
    PROFD_COUNTER("level", NAN);
    PROFD_COUNTER("level", INFINITY);
    PROFD_COUNTER("level", 7);
    for (int i = 0; i < 300; i++)
        PROFD_ZONE_BEGIN("deep");
    for (int i = 0; i < 300; i++)
        PROFD_ZONE_END();
    PROFD_ZONE_BEGIN("never ended");
    CHECK(errno == EDOM);
}

static atomic_int handled;

static void on_alarm(int signal)
{
    (void)signal;
    PROFD_ZONE("handler");
    handled++;
}

static void in_handlers(void)
{
    int loops = 0;

    PROFD_INSTANT("first use");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (; handled < 200; loops++) {
        PROFD_ZONE("loop");
        for (volatile int i = 0; i < 200; i++)
            continue;
    }
    signal(SIGALRM, SIG_IGN);
    printf("{\"loops\": %d, \"handled\": %d}\n", loops, handled);
}

/* From here on any system call but exit_group ends this process. */
static void forbid_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0), /* where the vDSO cannot */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void without_system_calls(void)
{
    PROFD_INSTANT("first use");
    forbid_system_calls();
    for (int i = 0; i < 5000; i++) {
        PROFD_ZONE("sealed");
        PROFD_ZONE_MESSAGE("number %d", i);
        PROFD_ZONE_COLOR(0x00ff00);
        PROFD_COUNTER("level", i);
    }
    syscall(SYS_exit_group, 0);
}

static void *cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    PROFD_INSTANT("first use");
    PROFD_INSTANT("not cancelled");
    return unused;
}

static void with_cancel_pending(void)
{
    void *result = &result;
    pthread_join(start_thread(cancelled, NULL), &result);
    CHECK(result == NULL);
}

int main(int count, char **arguments)
{
    static const struct mode modes[] = {
        {"values", bad_values},
        {"handlers", in_handlers},
        {"no-system-calls", without_system_calls},
        {"cancel", with_cancel_pending},
        {0},
    };
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
