/* Wraps the calls that end a program or a library, of which the sampler must hear in time. */
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/api/start.h"
#include "client/guest/lives.h"
#include "client/guest/maps.h"
#include "client/heap/session.h"
#include "client/preload/wrap.h"

WRAP_NEXT(_exit)
WRAP_NEXT(execve)
WRAP_NEXT(execv)
WRAP_NEXT(execvp)
WRAP_NEXT(execvpe)
WRAP_NEXT(fexecve)
WRAP_NEXT(dlclose)

/* A parent may reap the process before the sampler has read its mappings and its clocks. */
__attribute__((destructor)) static void at_exit(void)
{
    if (heap_session_interval())
        guest_maps_report_end();
    guest_thread_report();
}

PROFD_API void _exit(int status)
{
    at_exit();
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

/* The C library's own list forms do not pass through the wrappers above. */
static int exec_list(__typeof__(execve) *run, const char *file, const char *first, va_list list,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, list);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char *words[count];
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(list, char *);
    return run(file, words, has_environment ? va_arg(list, char **) : environ);
}

#define WRAP_EXEC_LIST(name, run, has_environment)                                                 \
    PROFD_API int name(const char *file, const char *first, ...)                                   \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        int result = exec_list(run, file, first, list, has_environment);                           \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

WRAP_EXEC_LIST(execl, execve, false)
WRAP_EXEC_LIST(execle, execve, true)
WRAP_EXEC_LIST(execlp, execvpe, false)

/* The next library may land at the same address, where the timer engine would not notice it. */
PROFD_API int dlclose(void *handle)
{
    int result = next_dlclose()(handle);
    guest_note_unload();
    return result;
}
