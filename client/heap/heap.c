/* Starts and stops the sampling of a host's allocations, and carries it across fork. */
#include "client/heap/heap.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "client/heap/redirect.h"
#include "client/heap/sampling.h"
#include "client/heap/session.h"
#include "client/heap/stack.h"
#include "client/os/seccomp.h"
#include "client/os/syscall.h"
#include "client/os/words.h"
#include "schema/quantity.h"

const char *heap_parse_interval(const char *text, uint32_t *interval)
{
    uint64_t bytes;

    if (os_word_among(text, (const char *const[]){"yes", "on", "true", NULL}) >= 0)
        bytes = HEAP_INTERVAL_DEFAULT;
    else if (os_word_among(text, (const char *const[]){"no", "off", "false", NULL}) >= 0)
        bytes = 0;
    else if (!quantity_parse_size(text, &bytes) || bytes > HEAP_INTERVAL_MAX)
        return "on, off, or the bytes between samples from 1 to 1G, such as 512K";
    *interval = (uint32_t)bytes;
    return NULL;
}

bool heap_calls_are_safe(void)
{
    static const long calls[] = {SYS_memfd_create, SYS_process_vm_readv, SYS_socket,
                                 SYS_connect,      SYS_sendmsg,          SYS_ftruncate};
    const char *known = secure_getenv(HEAP_FILTERS_VARIABLE);

    return known ? os_seccomp_filters(0) == strtol(known, NULL, 10)
                 : os_seccomp_spares(calls, sizeof calls / sizeof *calls);
}

static void after_fork(void)
{
    heap_sampling_after_fork();
    heap_session_after_fork();
}

static bool prepare(void)
{
    static bool is_prepared;

    if (!is_prepared && heap_calls_are_safe() && heap_session_prepare()) {
        heap_stack_prepare();
        pthread_atfork(heap_session_before_fork, NULL, after_fork);
        is_prepared = true;
    }
    return is_prepared;
}

void heap_start(uint32_t interval)
{
    int saved_errno = errno;

    if (prepare()) {
        heap_session_configure(interval, heap_redirect());
        heap_session_release(heap_session_hold());
        heap_sampling_restart_thread();
    }
    errno = saved_errno;
}

bool heap_start_late(uint32_t interval)
{
    if (interval > HEAP_INTERVAL_MAX || !prepare())
        return false;
    heap_session_note_missed();
    heap_start(interval);
    return true;
}

void heap_listen(uint32_t interval)
{
    int saved_errno = errno;

    if (prepare())
        heap_session_configure(interval, HEAP_WATCHED);
    errno = saved_errno;
}

void heap_stop(void)
{
    if (!heap_session_interval())
        return;
    heap_session_configure(0, HEAP_WATCHED);
    heap_session_release(heap_session_hold());
}
