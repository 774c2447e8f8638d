/* The CPython in this process, as a runtime. */
#include "client/scripts/python/inside.h"

#include "client/os/seccomp.h"
#include "client/os/syscall.h"
#include "client/scripts/python/code.h"

#define X(key, name) extern char(name)[] __attribute__((weak));
PYTHON_SYMBOLS(X)
#undef X
/* It only reads a pthread key, and takes no lock. */
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));

static struct python hosts;

static size_t walk(void *python, struct profd_frame *frames, size_t capacity)
{
    (void)capacity;
    return python_read_still(python, SCRIPT_WORKSPACE_OF(frames, frames),
                             (uintptr_t)PyGILState_GetThisThreadState());
}

bool python_find_inside(struct profd_runtime *runtime)
{
#define X(key, name) hosts.symbols[PYTHON_##key] = (uintptr_t)(name);
    PYTHON_SYMBOLS(X)
#undef X
    if (!PyGILState_GetThisThreadState ||
        !os_seccomp_spares((const long[]){SYS_process_vm_readv}, 1) ||
        python_recognize(&hosts, (pid_t)OS_SYSCALL(SYS_gettid)))
        return false;
    *runtime =
        (struct profd_runtime){PROFD_RUNTIME_INIT, .context = &hosts, .walk = walk,
                               .describe = python_describe, .evaluator = _PyEval_EvalFrameDefault};
    return true;
}
