/* Starts the guest, or a whole client, in a program that knows nothing of either. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/api/settings.h"
#include "client/api/start.h"
#include "client/engines/perf/access.h"
#include "client/guest/handover.h"
#include "client/guest/lives.h"
#include "client/guest/lock.h"
#include "client/guest/maps.h"
#include "client/heap/session.h"
#include "client/os/seccomp.h"
#include "client/preload/threads.h"
#include "client/scripts/host.h"
#include "client/trace/trace.h"

static struct guest_invitation invitation;

static void wrap_host(void)
{
    guest_begin_wrapping();
    guest_main_thread_begin();
    threads_watch_main();
}

static void accept_invitation(void)
{
    int cancel;

    /* To connect is a cancellation point, and fork may not be one. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    struct guest_ring *ring = guest_hand_over(&invitation);
    pthread_setcancelstate(cancel, NULL);
    if (ring && !guest_is_wrapping())
        wrap_host();
    if (ring)
        guest_start(ring);
    if (ring && heap_session_interval())
        guest_maps_report_start();
}

static void after_fork(void)
{
    int saved_errno = errno;
    struct guest_ring *parents = guest_after_fork();

    if (parents && guest_may_call()) {
        guest_ring_unmap(parents);
        accept_invitation();
    }
    errno = saved_errno;
}

static void start_guest(const char *text)
{
    if (!guest_invitation_read(text, &invitation) ||
        (uint64_t)os_seccomp_filters(0) != invitation.filters)
        return;
    if (invitation.reads_scripts)
        scripts_host_find();
    accept_invitation();
    pthread_atfork(NULL, NULL, after_fork);
}

static bool will_use_timer(void)
{
    struct sampler_settings settings;
    char message[SAMPLER_MESSAGE_SIZE];
    bool is_dormant;

    return settings_read(NULL, &settings, &is_dormant, message) == 0 &&
           settings.engine != PROFD_ENGINE_PERF &&
           (settings.engine == PROFD_ENGINE_TIMER || perf_access_probe(0, false) < 0 ||
            (!settings.no_scripts && scripts_host_find())) &&
           guest_calls_are_safe();
}

static void start_client(void)
{
    uint64_t mask;

    guest_begin();
    if (will_use_timer())
        wrap_host();
    if (start_preloaded() < 0) {
        /* Whoever preloaded us asked for a profile, and has no other way to learn why not. */
        dprintf(STDERR_FILENO, "profd: %s\n", profd_error());
        return;
    }
    /* A program can be started with every signal blocked. */
    if (guest_lock(&mask)) {
        guest_review_mask(&mask);
        guest_unlock(mask);
    }
    setenv(TRACE_RECORDING_VARIABLE, start_recording(), 0);
}

__attribute__((constructor)) static void start_with_program(void)
{
    const char *ticks = secure_getenv(GUEST_VARIABLE);
    int saved_errno = errno;

    if (!secure_getenv(SETTINGS_OUTSIDE_VARIABLE))
        start_client();
    else if (start_preloaded() == 0 && ticks)
        start_guest(ticks);
    errno = saved_errno;
}

/* gcc's AddressSanitizer refuses to start behind a library that might replace malloc. */
PROFD_API const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
