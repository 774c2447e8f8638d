/* Starts and stops the sampler's threads in a host, and carries them across fork and exit. */
#include "client/api/start.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "client/api/service.h"
#include "client/api/settings.h"
#include "client/os/futex.h"
#include "client/os/proc.h"
#include "client/os/signals.h"
#include "client/sampler/timer_signal.h"
#include "client/trace/trace.h"

#define START_WAIT_NS (2 * OS_SECOND)
#define FLUSH_WAIT_NS (50 * OS_MS)
#define STOP_WAIT_NS (250 * OS_MS)

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    UNSHARE_DESCRIPTORS = 2, /* CLOSE_RANGE_UNSHARE */
    STOP_ASKED = 1 << 16,    /* with an ending in the next byte, and its code in the lowest */
};

enum phase {
    STOPPED,
    CHANGING,
    RUNNING,
    ELSEWHERE, /* started, but `record` or another copy of the client does the sampling */
};

static struct {
    int phase;
    bool preloaded, has_fork_handler;
    pid_t pid;
    pthread_t keeper;
    int status;
    /* Words that threads wait on. */
    uint32_t bell, began, finished, flushes_asked, flushes_done, stop;
    struct service service;
} client;

#define LOAD(field) __atomic_load_n(&client.field, __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&client.field, value, __ATOMIC_RELEASE)

static bool change_phase(int from, int to)
{
    return __atomic_compare_exchange_n(&client.phase, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static void announce(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    os_futex_wake(word);
}

static void ring_bell(void)
{
    __atomic_fetch_add(&client.bell, 1, __ATOMIC_RELEASE);
    os_futex_wake(&client.bell);
}

static void await(const uint32_t *word, uint32_t at_least, uint64_t timeout_ns)
{
    uint64_t deadline_ns = os_now_ns() + timeout_ns, now_ns;
    uint32_t seen;
    while ((int32_t)((seen = __atomic_load_n(word, __ATOMIC_ACQUIRE)) - at_least) < 0 &&
           (now_ns = os_now_ns()) < deadline_ns)
        os_futex_wait(word, seen, deadline_ns - now_ns);
}

/* Hosts close every descriptor, and expect the lowest free one: ours are in a table apart. */
static int take_own_descriptors(void)
{
    if (syscall(SYS_close_range, 0u, ~0u, UNSHARE_DESCRIPTORS) < 0) {
        snprintf(client.service.message, SAMPLER_MESSAGE_SIZE,
                 "close_range is refused, and the client needs it to keep out of the program's "
                 "way; use Linux 5.9 or later, or `profd record`");
        return -ENOSYS;
    }
    for (int i = 0; i < 3; i++)
        open("/", O_PATH);
    return 0;
}

static void serve(struct service *service)
{
    for (;;) {
        uint32_t bell = LOAD(bell), stop = LOAD(stop), flushes = LOAD(flushes_asked);
        if (stop) {
            service_finish(service, (enum wire_ending)(stop >> 8 & 0xff), (int)(stop & 0xff));
            return;
        }
        if (flushes != LOAD(flushes_done)) {
            service_flush(service);
            announce(&client.flushes_done, flushes);
        }
        uint64_t wait_ns = service_step(service);
        if (!wait_ns)
            return;
        os_futex_wait(&client.bell, bell, wait_ns);
    }
}

static void *run_sampler(void *unused)
{
    struct service *service = &client.service;

    prctl(PR_SET_NAME, SAMPLER_THREAD_NAME);
    service->own_tids[0] = gettid();
    int status = take_own_descriptors();
    bool has_table = status == 0;
    if (has_table)
        status = service_begin(service);
    STORE(status, status);
    announce(&client.began, 1);
    if (status == 0) {
        serve(service);
        service_finish(service, WIRE_ENDING_NONE, 0);
    }
    announce(&client.finished, 1);
    if (has_table)
        service_end(service);
    return unused;
}

/*
 * The last thread to end runs exit, which flushes the host's stdio. This one outlives the sampler
 * and shares the host's descriptors, so that output goes where it should.
 */
static void *run_keeper(void *unused)
{
    pthread_t sampler;

    prctl(PR_SET_NAME, SAMPLER_KEEPER_NAME);
    client.service.own_tids[1] = gettid();
    int status = pthread_create(&sampler, NULL, run_sampler, NULL);
    if (status == 0) {
        pthread_join(sampler, NULL);
    } else {
        STORE(status, -status);
        announce(&client.began, 1);
    }
    return unused;
}

/* Ends in the phase that says how it went. */
static int launch(void)
{
    sigset_t all, old;

    client.pid = getpid();
    client.status = 0;
    client.began = client.finished = client.stop = client.flushes_asked = client.flushes_done = 0;
    snprintf(client.service.message, SAMPLER_MESSAGE_SIZE,
             "no thread could be started for the sampler; raise `ulimit -u`");
    sigfillset(&all);
    os_set_signal_mask(SIG_SETMASK, &all, &old);
    int status = -pthread_create(&client.keeper, NULL, run_keeper, NULL);
    os_set_signal_mask(SIG_SETMASK, &old, NULL);
    if (status == 0) {
        await(&client.began, 1, START_WAIT_NS);
        status = LOAD(status);
        if (status < 0)
            pthread_join(client.keeper, NULL);
    }
    STORE(phase, status == 0 ? RUNNING : status == -EALREADY ? ELSEWHERE : STOPPED);
    return status == -EALREADY ? 0 : status;
}

static void after_fork(void)
{
    int saved_errno = errno;
    timer_signal_after_fork();
    if (LOAD(phase) == RUNNING && !LOAD(finished) && !LOAD(stop))
        launch();
    else if (LOAD(phase) != ELSEWHERE)
        STORE(phase, STOPPED);
    errno = saved_errno;
}

static char failure[SAMPLER_MESSAGE_SIZE];

static int start(const struct profd_options *options)
{
    struct service *service = &client.service;
    const char *lease = secure_getenv(SETTINGS_LEASE_VARIABLE);
    int status = settings_read(options, &service->own, &service->dormant, service->message);

    snprintf(service->lease_path, sizeof service->lease_path, "%s", lease ? lease : "");
    service->dormant &= !lease;
    if (status < 0)
        STORE(phase, STOPPED);
    else if (secure_getenv(SETTINGS_OUTSIDE_VARIABLE))
        STORE(phase, ELSEWHERE);
    else
        status = launch();
    snprintf(failure, sizeof failure, "%s", status < 0 ? service->message : "");
    /* Only now, so that an allocator's own handler, set up by our threads' creation, runs first. */
    if (!client.has_fork_handler)
        client.has_fork_handler = pthread_atfork(NULL, NULL, after_fork) == 0;
    return status;
}

int profd_start(const struct profd_options *options)
{
    int saved_errno = errno;
    int status = client.preloaded                  ? 0
                 : change_phase(STOPPED, CHANGING) ? start(options)
                                                   : -EALREADY;
    if (status == -EALREADY)
        snprintf(failure, sizeof failure, "the client has been started; call profd_stop first");
    errno = saved_errno;
    return status;
}

const char *profd_error(void)
{
    return failure;
}

int start_preloaded(void)
{
    int status = profd_start(NULL);
    client.preloaded = status == 0;
    return status;
}

const char *start_recording(void)
{
    return client.service.own.recording;
}

static bool is_running_here(void)
{
    return LOAD(phase) == RUNNING && client.pid == getpid() && !LOAD(finished);
}

static void ask_to_stop(enum wire_ending ending, int code)
{
    STORE(stop, STOP_ASKED | (uint32_t)ending << 8 | ((uint32_t)code & 0xff));
    ring_bell();
}

static bool halt(void)
{
    if (client.pid != getpid() || !change_phase(RUNNING, CHANGING))
        return false;
    ask_to_stop(WIRE_ENDING_NONE, 0);
    if (!pthread_equal(pthread_self(), client.keeper))
        pthread_join(client.keeper, NULL);
    return true;
}

void profd_stop(void)
{
    int saved_errno = errno;
    if (!client.preloaded && !change_phase(ELSEWHERE, STOPPED) && halt()) {
        trace_leave();
        STORE(phase, STOPPED);
    }
    errno = saved_errno;
}

bool start_pause(void)
{
    struct os_task_stat stat;
    int saved_errno = errno;
    bool paused = is_running_here() && os_task_stat(getpid(), getpid(), &stat) == 0 &&
                  stat.threads == 3 && halt();

    /* A joined thread stays in the process for a moment longer. */
    for (uint64_t deadline_ns = os_now_ns() + STOP_WAIT_NS;
         paused && os_now_ns() < deadline_ns && os_task_stat(getpid(), getpid(), &stat) == 0 &&
         stat.threads > 1;)
        sched_yield();
    errno = saved_errno;
    return paused;
}

void start_resume(void)
{
    int saved_errno = errno;
    launch();
    errno = saved_errno;
}

void start_hurry(void)
{
    int saved_errno = errno;
    if (is_running_here())
        ring_bell();
    errno = saved_errno;
}

void start_flush(void)
{
    int saved_errno = errno;
    if (is_running_here()) {
        uint32_t ticket = __atomic_add_fetch(&client.flushes_asked, 1, __ATOMIC_ACQ_REL);
        ring_bell();
        await(&client.flushes_done, ticket, FLUSH_WAIT_NS);
    }
    errno = saved_errno;
}

static void finish(enum wire_ending ending, int code)
{
    int saved_errno = errno;
    if (is_running_here()) {
        ask_to_stop(ending, code);
        await(&client.finished, 1, STOP_WAIT_NS);
    }
    errno = saved_errno;
}

void start_exiting(int status)
{
    finish(WIRE_ENDING_EXITED, status);
}

/* No destructor is told the exit status. The daemon asks the kernel for it. */
__attribute__((destructor)) static void at_exit(void)
{
    finish(WIRE_ENDING_UNKNOWN, 0);
}
