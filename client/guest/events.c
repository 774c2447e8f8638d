/* The perf events that signal threads which run scripts. */
#include "client/guest/events.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "client/os/memory.h"
#include "client/os/syscall.h"

enum {
    /* A difference between the two counts of time is made up over so many ticks. */
    EVENING_TICKS = 32,
    /* An event that misses so many of the timer's ticks in a row has been turned off. */
    SILENT_TICKS_MAX = 8,
};

void guest_events_arm(struct guest_thread *thread, int signal_number, uint64_t period_ns)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = PERF_ATTR_SIZE_VER0,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = period_ns,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    long fd =
        OS_SYSCALL(SYS_perf_event_open, &attributes, thread->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return;
    __atomic_store_n(&thread->event.descriptor, (int)fd, __ATOMIC_RELAXED);
    /* The mapping keeps the event, so the host sees no descriptor, and its children get neither. */
    void *page = os_map(getauxval(AT_PAGESZ), (int)fd);
    __atomic_store_n(&thread->event.page, page, __ATOMIC_RELAXED);
    if (page && OS_SYSCALL(SYS_fcntl, fd, F_SETSIG, signal_number) == 0 &&
        OS_SYSCALL(SYS_fcntl, fd, F_SETOWN_EX, &((struct f_owner_ex){F_OWNER_TID, thread->tid})) ==
            0)
        OS_SYSCALL(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    OS_SYSCALL(SYS_close, fd);
}

void guest_events_disarm(struct guest_thread *thread)
{
    os_unmap(__atomic_exchange_n(&thread->event.page, NULL, __ATOMIC_RELAXED),
             getauxval(AT_PAGESZ));
}

struct guest_thread *guest_events_sender(const siginfo_t *info)
{
    struct guest_thread *self = guest_self;

    return self && info->si_code == POLL_IN &&
                   info->si_fd == __atomic_load_n(&self->event.descriptor, __ATOMIC_RELAXED)
               ? self
               : NULL;
}

bool guest_events_take_over(struct guest_thread *thread, uint32_t periods)
{
    if (!__atomic_load_n(&thread->event.page, __ATOMIC_RELAXED) ||
        thread->event.silent_ticks == SILENT_TICKS_MAX)
        return false;
    thread->event.silent_ticks++;
    thread->event.owed_periods += periods;
    return true;
}

uint32_t guest_events_periods(struct guest_thread *thread, uint32_t usual)
{
    int64_t periods = usual + thread->event.owed_periods / EVENING_TICKS;

    periods = periods < usual / 2 ? usual / 2 : periods > 2ll * usual ? 2ll * usual : periods;
    thread->event.owed_periods -= periods;
    thread->event.silent_ticks = 0;
    return (uint32_t)periods;
}
