/* The runtime that this process runs scripts with, and its frames at each tick. */
#include "client/scripts/host.h"

#include <dlfcn.h>
#include <errno.h>

#include "client/cpu/cpu.h"
#include "client/guest/faults.h"
#include "client/guest/guest.h"
#include "client/guest/lock.h"
#include "client/os/arithmetic.h"
#include "client/os/memory.h"
#include "client/os/vdso.h"
#include "client/scripts/hash.h"
#include "client/scripts/python/code.h"
#include "client/scripts/python/inside.h"
#include "client/scripts/ruby/inside.h"

enum {
    WORKSPACES = 16 /* a tick that finds them all in use has no script frames */
};

_Static_assert(sizeof(struct guest_record) + sizeof(struct script_function) <=
                   GUEST_RECORD_BYTES_MAX,
               "the largest function must fit");

static struct profd_runtime built_in, added;
static const struct profd_runtime *current;
static bool has_added;

static struct slot {
    bool is_taken;
    struct script_workspace *workspace; /* mapped by the first tick that needs it */
} slots[WORKSPACES];

bool scripts_host_has_runtime(void)
{
    return __atomic_load_n(&current, __ATOMIC_ACQUIRE);
}

bool scripts_host_find(void)
{
    if (!scripts_host_has_runtime() &&
        (python_find_inside(&built_in) || ruby_find_inside(&built_in)))
        __atomic_store_n(&current, &built_in, __ATOMIC_RELEASE);
    return scripts_host_has_runtime();
}

int profd_add_runtime(const struct profd_runtime *runtime)
{
    int saved_errno = errno;
    uint64_t mask;

    if (!runtime || runtime->size < sizeof *runtime || !runtime->walk || !runtime->describe)
        return -EINVAL;
    if (__atomic_exchange_n(&has_added, true, __ATOMIC_RELAXED))
        return -EALREADY;
    added = *runtime;
    __atomic_store_n(&current, &added, __ATOMIC_RELEASE);
    if (guest_lock(&mask)) {
        guest_suspend();
        guest_resume();
        guest_unlock(mask);
    }
    /* Under `record`, the ticks are those of the preloaded copy of this library. */
    __typeof__(profd_add_runtime) *next = dlsym(RTLD_NEXT, "profd_add_runtime");
    if (next)
        next(runtime);
    else
        dlerror();
    errno = saved_errno;
    return 0;
}

static bool write_function(void *ring, const struct script_function *function, size_t size)
{
    struct guest_record *record = guest_ring_claim(ring, GUEST_FUNCTION, sizeof *record + size);

    if (record) {
        cpu_copy(record + 1, function, size);
        guest_ring_commit(record);
    }
    return record;
}

static struct script_workspace *take_workspace(void)
{
    for (struct slot *slot = slots; slot < slots + WORKSPACES; slot++) {
        if (__atomic_exchange_n(&slot->is_taken, true, __ATOMIC_ACQUIRE))
            continue;
        if (!slot->workspace)
            __atomic_store_n(&slot->workspace, os_map(sizeof *slot->workspace, -1),
                             __ATOMIC_RELAXED);
        struct script_workspace *workspace = slot->workspace;
        if (!workspace)
            __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
        return workspace;
    }
    return NULL;
}

struct taking {
    struct script_workspace *workspace;
    const struct profd_runtime *runtime;
    const struct script_stack *stack;
};

static void take(void *context)
{
    struct taking *taking = context;
    taking->stack = script_take(taking->workspace, taking->runtime);
}

/* Python is read through the kernel. The others follow pointers themselves. */
static const struct script_stack *take_safely(struct script_workspace *workspace,
                                              const struct profd_runtime *runtime)
{
    struct taking taking = {workspace, runtime, NULL};

    if (runtime->describe == python_describe)
        take(&taking);
    else
        guest_faults_survive(take, &taking);
    return taking.stack;
}

const struct script_stack *scripts_host_take(struct guest_ring *ring,
                                             const struct guest_thread *thread, uintptr_t sp)
{
    const struct profd_runtime *runtime = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
    struct script_workspace *workspace =
        runtime && ring->reads_scripts && guest_may_call() ? take_workspace() : NULL;
    bool is_on_stack = sp >= thread->stack.low && sp < thread->stack.high;

    if (!workspace)
        return NULL;
    int saved_errno = errno;
    workspace->tid = thread->tid;
    workspace->own_stack = (struct script_range){
        sp, is_on_stack ? (uint32_t)least(thread->stack.high - sp, UINT32_MAX) : 0};
    workspace->now_ns = os_vdso_coarse_ns();
    workspace->salt = script_hash(ring->stack_mark, ring->pid);
    workspace->epoch = __atomic_load_n(&ring->script_epoch, __ATOMIC_RELAXED);
    workspace->send = write_function;
    workspace->send_context = ring;
    const struct script_stack *stack = take_safely(workspace, runtime);
    if (!stack)
        scripts_host_release(&workspace->stack);
    errno = saved_errno;
    return stack;
}

void scripts_host_release(const struct script_stack *stack)
{
    for (struct slot *slot = slots; stack && slot < slots + WORKSPACES; slot++) {
        if (__atomic_load_n(&slot->workspace, __ATOMIC_RELAXED) ==
            SCRIPT_WORKSPACE_OF(stack, stack)) {
            __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
            return;
        }
    }
}

void scripts_host_after_fork(void)
{
    for (struct slot *slot = slots; slot < slots + WORKSPACES; slot++)
        slot->is_taken = false;
}
