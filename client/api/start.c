/* Starts and stops the sampler in a host, and carries it across fork and exit. */
#include "client/api/start.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/api/own_threads.h"
#include "client/api/service.h"
#include "client/api/settings.h"
#include "client/guest/guest.h"
#include "client/heap/heap.h"
#include "client/os/futex.h"
#include "client/os/vdso.h"
#include "client/scripts/host.h"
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
    bool preloaded, has_fork_handler, is_filtered;
    pid_t pid;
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
    if (OS_SYSCALL(SYS_close_range, 0u, ~0u, UNSHARE_DESCRIPTORS) < 0) {
        snprintf(client.service.message, SAMPLER_MESSAGE_SIZE,
                 "close_range is refused, and the client needs it to keep out of the program's "
                 "way; use Linux 5.9 or later, or `profd record`");
        return -ENOSYS;
    }
    for (int i = 0; i < 3; i++)
        OS_SYSCALL(SYS_openat, AT_FDCWD, "/", O_PATH);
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

/* A host's ThreadSanitizer takes all threads to share one table of descriptors, and sees races. */
extern void AnnotateIgnoreReadsBegin(const char *file, int line) __attribute__((weak));
extern void AnnotateIgnoreReadsEnd(const char *file, int line) __attribute__((weak));

static void tell_host_sanitizer(void (*annotate)(const char *, int))
{
#ifdef __SANITIZE_THREAD__
    annotate = NULL;
#endif
    if (annotate)
        annotate(__FILE__, __LINE__);
}

static void sample(void)
{
    tell_host_sanitizer(AnnotateIgnoreReadsBegin);
    struct service *service = &client.service;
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
    tell_host_sanitizer(AnnotateIgnoreReadsEnd);
}

/* Ends in the phase that says how it went. */
static int launch(void)
{
    client.pid = getpid();
    client.status = 0;
    client.began = client.finished = client.stop = client.flushes_asked = client.flushes_done = 0;
    snprintf(client.service.message, SAMPLER_MESSAGE_SIZE,
             "no thread could be started for the sampler; raise `ulimit -u` or `ulimit -v`");
    int status = own_threads_start(sample, client.service.own_tids);
    if (status == 0) {
        await(&client.began, 1, START_WAIT_NS);
        status = LOAD(status);
        if (status < 0)
            own_threads_join();
    }
    STORE(phase, status == 0 ? RUNNING : status == -EALREADY ? ELSEWHERE : STOPPED);
    return status == -EALREADY ? 0 : status;
}

/* ThreadSanitizer ends a process that starts a thread after a fork from several. */
extern void __tsan_init(void) __attribute__((weak));

static void after_fork(void)
{
    int saved_errno = errno;

    if (LOAD(phase) == ELSEWHERE)
        return;
    guest_after_fork();
    if (LOAD(phase) == RUNNING && !LOAD(finished) && !LOAD(stop) && !LOAD(is_filtered) &&
        !__tsan_init)
        launch();
    else
        STORE(phase, STOPPED);
    errno = saved_errno;
}

static char failure[SAMPLER_MESSAGE_SIZE];

static int start(const struct profd_options *options)
{
    struct service *service = &client.service;
    int status = settings_read(options, &service->own, &service->dormant, service->message);

    if (status == 0 && !service->own.no_scripts)
        scripts_host_find();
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
    if (status == 0 && service->own.heap_bytes)
        heap_start(service->own.heap_bytes);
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

static bool is_running(void)
{
    return LOAD(phase) == RUNNING && !LOAD(finished);
}

pid_t start_sampler_tid(void)
{
    return is_running() && client.pid == getpid() ? client.service.own_tids[0] : 0;
}

static void set_stop(enum wire_ending ending, int code)
{
    STORE(stop, STOP_ASKED | (uint32_t)ending << 8 | ((uint32_t)code & 0xff));
}

static bool halt(void)
{
    if (client.pid != getpid() || !change_phase(RUNNING, CHANGING))
        return false;
    set_stop(WIRE_ENDING_NONE, 0);
    ring_bell();
    own_threads_join();
    return true;
}

void profd_stop(void)
{
    int saved_errno = errno;
    if (!client.preloaded && !change_phase(ELSEWHERE, STOPPED) && halt()) {
        trace_leave();
        heap_stop();
        STORE(phase, STOPPED);
    }
    errno = saved_errno;
}

bool start_pause(void)
{
    return is_running() && halt();
}

void start_resume(void)
{
    int saved_errno = errno;

    if (LOAD(is_filtered))
        STORE(phase, STOPPED);
    else
        launch();
    errno = saved_errno;
}

void start_note_filter(void)
{
    if (start_sampler_tid() && os_vdso_find_clock())
        STORE(is_filtered, true);
}

void start_flush(void)
{
    if (LOAD(is_filtered) || !start_sampler_tid())
        return;
    uint32_t ticket = __atomic_add_fetch(&client.flushes_asked, 1, __ATOMIC_ACQ_REL);
    ring_bell();
    await(&client.flushes_done, ticket, FLUSH_WAIT_NS);
}

/* With no system call: the sampler sees the request at its next step. */
static void finish_under_filter(enum wire_ending ending, int code)
{
    uint64_t deadline_ns = os_vdso_coarse_ns() + FLUSH_WAIT_NS;

    set_stop(ending, code);
    while (is_running() && os_vdso_coarse_ns() < deadline_ns)
        continue;
}

static void finish(enum wire_ending ending, int code)
{
    if (LOAD(is_filtered)) {
        finish_under_filter(ending, code);
    } else if (start_sampler_tid()) {
        set_stop(ending, code);
        ring_bell();
        await(&client.finished, 1, STOP_WAIT_NS);
    }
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
