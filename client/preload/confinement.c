/* Wraps the calls by which a host confines itself, and which our threads or ticks would spoil. */
#include <errno.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client/api/start.h"
#include "client/guest/guest.h"
#include "client/guest/handover.h"
#include "client/heap/session.h"
#include "client/os/proc.h"
#include "client/os/syscall.h"
#include "client/preload/wrap.h"

WRAP_NEXT(prctl)
WRAP_NEXT(syscall)
WRAP_NEXT(mlockall)
WRAP_NEXT(unshare)
WRAP_NEXT(setns)

static bool has_filtered;

/* A call with no program only asks what the kernel knows of. */
static void before_filter(bool is_strict, unsigned long program, bool is_for_all_threads)
{
    if (!is_strict && !program)
        return;
    has_filtered = true;
    guest_leave(GUEST_LEFT_FOR_FILTER);
    heap_forbid_calls();
    start_note_filter();
    if (is_for_all_threads && start_pause())
        start_resume();
}

/* Both take a fixed number of arguments, so that their last call can be a jump. */
PROFD_API int wrap_prctl(int option, unsigned long a, unsigned long b, unsigned long c,
                         unsigned long d) __asm__("prctl");
PROFD_API long wrap_syscall(long number, long a, long b, long c, long d, long e,
                            long f) __asm__("syscall");

int wrap_prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)
{
    if (option == PR_SET_SECCOMP)
        before_filter(a == SECCOMP_MODE_STRICT, b, false);
    return next_prctl()(option, a, b, c, d);
}

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_seccomp && (unsigned)a <= SECCOMP_SET_MODE_FILTER)
        before_filter((unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b, (unsigned long)c,
                      b & SECCOMP_FILTER_FLAG_TSYNC);
    else if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        before_filter(b == SECCOMP_MODE_STRICT, (unsigned long)c, false);
    return next_syscall()(number, a, b, c, d, e, f);
}

/* All that is mapped must fit the limit on locked memory, and ours may be what does not. */
PROFD_API int mlockall(int flags)
{
    int saved_errno = errno;
    int result = next_mlockall()(flags);

    if (result == 0 || errno != ENOMEM)
        return result;
    heap_session_shrink();
    bool paused = start_pause();
    if (!paused)
        guest_ring_unmap(guest_leave(GUEST_LEFT_FOR_MEMORY));
    errno = saved_errno;
    result = next_mlockall()(flags);
    if (paused)
        start_resume();
    return result;
}

/* The body of a wrapper that makes its call with our threads gone, if that is needed. */
#define WITHOUT_OWN_THREADS(is_needed, call)                                                       \
    bool paused = (is_needed) && start_pause();                                                    \
    int result = call;                                                                             \
    if (paused)                                                                                    \
        start_resume();                                                                            \
    return result

static bool host_has_one_thread(void)
{
    struct os_task_stat stat;
    int saved_errno = errno;
    bool has_one =
        start_sampler_tid() && os_task_stat(getpid(), getpid(), &stat) == 0 && stat.threads == 3;

    errno = saved_errno;
    return has_one;
}

PROFD_API int unshare(int flags)
{
    WITHOUT_OWN_THREADS(flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM) &&
                            host_has_one_thread(),
                        next_unshare()(flags));
}

PROFD_API int setns(int fd, int nstype)
{
    WITHOUT_OWN_THREADS(host_has_one_thread(), next_setns()(fd, nstype));
}

/* glibc repeats a change of ids on every thread, and aborts unless all get the same result. */
static bool rights_differ(void)
{
    pid_t sampler = start_sampler_tid();
    int saved_errno = errno;
    bool differ =
        sampler && (has_filtered || os_task_status(getpid(), sampler, "\nCapEff:", 16) !=
                                        os_task_status(getpid(), gettid(), "\nCapEff:", 16));

    errno = saved_errno;
    return differ;
}

#define WRAP_ID_CHANGE(name, parameters, ...)                                                      \
    WRAP_NEXT(name)                                                                                \
    PROFD_API int name parameters                                                                  \
    {                                                                                              \
        WITHOUT_OWN_THREADS(rights_differ(), next_##name()(__VA_ARGS__));                          \
    }

WRAP_ID_CHANGE(setuid, (uid_t uid), uid)
WRAP_ID_CHANGE(setgid, (gid_t gid), gid)
WRAP_ID_CHANGE(seteuid, (uid_t uid), uid)
WRAP_ID_CHANGE(setegid, (gid_t gid), gid)
WRAP_ID_CHANGE(setreuid, (uid_t ruid, uid_t euid), ruid, euid)
WRAP_ID_CHANGE(setregid, (gid_t rgid, gid_t egid), rgid, egid)
WRAP_ID_CHANGE(setresuid, (uid_t ruid, uid_t euid, uid_t suid), ruid, euid, suid)
WRAP_ID_CHANGE(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), rgid, egid, sgid)
WRAP_ID_CHANGE(setgroups, (size_t n, const gid_t *groups), n, groups)
WRAP_ID_CHANGE(initgroups, (const char *user, gid_t group), user, group)
