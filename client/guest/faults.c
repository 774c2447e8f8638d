/* Runs code of the host's in a tick, and survives its faults. */
#include "client/guest/faults.h"

#include <setjmp.h>

#include "client/guest/lock.h"
#include "client/os/thread_local.h"

static const int numbers[] = {SIGSEGV, SIGBUS};
static struct os_action hosts[2];
static bool has_swapped;
static sigjmp_buf way_out;
static OS_THREAD_LOCAL volatile bool is_in_job;

/* Another thread's signal comes again and again, until the host's handler is back to take it. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    if (is_in_job && info->si_code > 0)
        siglongjmp(way_out, 1);
    if (info->si_code <= 0) {
        if (is_in_job)
            *(uint64_t *)&((ucontext_t *)context)->uc_sigmask |= OS_SIGNAL_BIT(number);
        OS_SYSCALL(SYS_rt_tgsigqueueinfo, OS_SYSCALL(SYS_getpid), OS_SYSCALL(SYS_gettid), number,
                   info);
    }
    OS_SYSCALL(SYS_sched_yield);
}

static void restore(void)
{
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        os_swap_action(numbers[i], &hosts[i]);
}

static bool run(void (*job)(void *context), void *context)
{
    if (sigsetjmp(way_out, 0))
        return false;
    os_mask_signals(SIG_UNBLOCK, GUEST_FAULTS);
    job(context);
    return true;
}

bool guest_faults_survive(void (*job)(void *context), void *context)
{
    const struct os_action ours = {.handler = on_fault,
                                   .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTORER | SA_RESTART,
                                   .restorer = cpu_return_from_signal,
                                   .mask = UINT64_MAX};
    uint64_t mask;

    if (!guest_lock(&mask))
        return false;
    has_swapped = true;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        OS_SYSCALL(SYS_rt_sigaction, numbers[i], &ours, &hosts[i], sizeof ours.mask);
    is_in_job = true;
    bool is_done = run(job, context);
    is_in_job = false;
    restore();
    guest_unlock(mask);
    return is_done;
}

void guest_faults_after_fork(void)
{
    for (size_t i = 0; has_swapped && i < sizeof numbers / sizeof *numbers; i++)
        if (os_swap_action(numbers[i], NULL).handler == on_fault)
            os_swap_action(numbers[i], &hosts[i]);
}
