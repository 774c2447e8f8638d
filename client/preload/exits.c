/* Wraps the calls that would end the sampler unannounced, or that its threads would make fail. */
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/api/start.h"
#include "client/preload/wrap.h"
#include "client/sampler/timer_signal.h"

WRAP_NEXT(_exit)
WRAP_NEXT(execve)
WRAP_NEXT(execv)
WRAP_NEXT(execvp)
WRAP_NEXT(execvpe)
WRAP_NEXT(fexecve)
WRAP_NEXT(unshare)
WRAP_NEXT(setns)
WRAP_NEXT(dlclose)

PROFD_API void _exit(int status)
{
    start_exiting(status);
    next__exit()(status);
    __builtin_unreachable();
}

PROFD_API void _Exit(int status)
{
    _exit(status);
}

PROFD_API int execve(const char *path, char *const argv[], char *const envp[])
{
    start_flush();
    return next_execve()(path, argv, envp);
}

PROFD_API int execv(const char *path, char *const argv[])
{
    start_flush();
    return next_execv()(path, argv);
}

PROFD_API int execvp(const char *file, char *const argv[])
{
    start_flush();
    return next_execvp()(file, argv);
}

PROFD_API int execvpe(const char *file, char *const argv[], char *const envp[])
{
    start_flush();
    return next_execvpe()(file, argv, envp);
}

PROFD_API int fexecve(int fd, char *const argv[], char *const envp[])
{
    start_flush();
    return next_fexecve()(fd, argv, envp);
}

PROFD_API int unshare(int flags)
{
    bool paused =
        flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM) && start_pause();
    int result = next_unshare()(flags);
    if (paused)
        start_resume();
    return result;
}

PROFD_API int setns(int fd, int nstype)
{
    bool paused = start_pause();
    int result = next_setns()(fd, nstype);
    if (paused)
        start_resume();
    return result;
}

/* The next library may land at the same address, where the timer engine would not notice it. */
PROFD_API int dlclose(void *handle)
{
    int result = next_dlclose()(handle);
    timer_signal_count_unload();
    return result;
}
