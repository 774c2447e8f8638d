/* Gives a thread its state and its ring at first use, and takes them back when it ends. */
#include "client/trace/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/trace/handover.h"

/* The kernel zeroes this in a child, however it was forked, and so the child starts afresh. */
struct process {
    struct trace_sessions sessions;
    uint32_t skipped[TRACE_THREADS_MAX];
    struct trace_thread threads[TRACE_THREADS_MAX]; /* each writes the ring of its own index */
};

OS_THREAD_LOCAL struct trace_local trace_local;

static _Atomic(struct process *) the_process;
static pthread_key_t exit_key;
static atomic_bool have_exit_key;

/* What a slow path must put back. Its system calls must not become cancellation points. */
struct host_state {
    int error, cancel;
};

static struct host_state save_host(void)
{
    struct host_state host = {.error = errno};
    trace_set_busy(true);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host.cancel);
    return host;
}

static void restore_host(struct host_state host, bool busy)
{
    trace_set_busy(busy);
    pthread_setcancelstate(host.cancel, NULL);
    errno = host.error;
}

static struct process *get_process(void)
{
    struct process *process = the_process, *first = NULL;
    if (process)
        return process;
    process = mmap(NULL, sizeof *process, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (process == MAP_FAILED)
        return NULL;
    madvise(process, sizeof *process, MADV_NOHUGEPAGE);
    if (madvise(process, sizeof *process, MADV_WIPEONFORK) < 0 ||
        !atomic_compare_exchange_strong(&the_process, &first, process)) {
        munmap(process, sizeof *process);
        process = first;
    }
    if (process)
        __atomic_store_n(&trace_control.skipped, (uintptr_t)process->skipped, __ATOMIC_SEQ_CST);
    return process;
}

static uint32_t index_of(const struct trace_thread *thread)
{
    return (uint32_t)(thread - the_process->threads);
}

static struct trace_thread *claim(void)
{
    struct trace_thread *thread = trace_thread_known();
    if (thread || trace_local.ended)
        return thread;
    struct process *process = get_process();
    for (size_t i = 0; process && i < TRACE_THREADS_MAX; i++) {
        struct trace_local *nobody = NULL;
        thread = &process->threads[i];
        if (thread->owner || !atomic_compare_exchange_strong(&thread->owner, &nobody, &trace_local))
            continue;
        thread->tid = (uint32_t)syscall(SYS_gettid);
        trace_local.thread = thread;
        if (have_exit_key)
            pthread_setspecific(exit_key, thread);
        return thread;
    }
    return NULL;
}

struct trace_thread *trace_thread_get(void)
{
    struct trace_thread *thread = trace_thread_known();
    if (thread || trace_local.busy)
        return thread;
    struct host_state host = save_host();
    thread = claim();
    restore_host(host, false);
    return thread;
}

static void detach(struct trace_thread *thread)
{
    struct trace_session *session = thread->session;

    thread->generation = 0;
    thread->awaited_lock = 0;
    thread->session = NULL;
    if (session)
        trace_ring_mark(&thread->ring, TRACE_THREAD_END, 0, TRACE_ROOM_RESERVED);
    trace_session_release(session);
}

/* Takes the reference if it succeeds, and counts the loss if it does not. */
static bool attach(struct trace_thread *thread, struct trace_session *session, enum trace_loss loss)
{
    uint8_t *chunks = thread ? trace_session_open_ring(session, index_of(thread)) : NULL;
    if (!chunks) {
        session->header->lost += loss;
        return false;
    }
    trace_ring_open(&thread->ring, session->header, index_of(thread), chunks);
    if (!trace_ring_mark(&thread->ring, TRACE_THREAD, thread->tid, TRACE_ROOM_ORDINARY)) {
        session->header->lost -= !loss;
        return false;
    }
    thread->serial = session->serial;
    thread->session = session;
    trace_local.outer_depth += trace_local.depth;
    trace_local.depth = 0;
    return true;
}

static struct trace_thread *find_ring(struct process *process, enum trace_loss loss)
{
    uint32_t generation = 0;
    struct trace_thread *thread = claim();
    struct trace_session *session = trace_session_get(&process->sessions, &generation);

    if (thread && thread->session != session)
        detach(thread);
    if (!session) {
        process->sessions.lost += trace_gate() & TRACE_GATE_RECORDING ? loss : 0;
        return NULL;
    }
    if (thread && thread->session) {
        trace_session_release(session);
    } else if (!attach(thread, session, loss)) {
        trace_session_release(session);
        return NULL;
    }
    thread->generation = generation;
    return thread;
}

struct trace_thread *trace_enter_slowly(enum trace_loss loss)
{
    struct trace_thread *thread = trace_thread_known();

    if (!(trace_gate() & TRACE_GATE_RECORDING))
        return NULL;
    if (trace_local.busy) {
        if (thread && thread->session)
            thread->session->header->lost += loss;
        return NULL;
    }
    struct host_state host = save_host();
    struct process *process = get_process();
    if (!process)
        trace_control_close(trace_generation());
    thread = process ? find_ring(process, loss) : NULL;
    restore_host(host, thread);
    return thread;
}

void trace_thread_settle(void)
{
    uint32_t generation;

    if (!the_process || trace_local.busy)
        return;
    struct host_state host = save_host();
    trace_session_release(trace_session_get(&the_process->sessions, &generation));
    restore_host(host, false);
}

/* Whoever points the process at a later recording reads the list, and tells that daemon. */
void trace_thread_skip(void)
{
    struct trace_target target;

    if (trace_local.busy)
        return;
    struct host_state host = save_host();
    struct trace_thread *thread = claim();
    uint32_t tid = (uint32_t)syscall(SYS_gettid);
    bool told = thread &&
                __atomic_exchange_n(&the_process->skipped[index_of(thread)], tid, __ATOMIC_SEQ_CST);
    if (!told && trace_control_read(&target) && trace_gate() & TRACE_GATE_RECORDING)
        trace_hand_over_skipped(&target, 0, &tid, 1);
    restore_host(host, false);
}

/* Waits one round of destructors, since those of the program may still use the hooks. */
static void end_thread(void *value)
{
    struct trace_thread *thread = trace_thread_known();

    if (value != &trace_local) {
        pthread_setspecific(exit_key, &trace_local);
        return;
    }
    trace_local.ended = true;
    if (!thread)
        return;
    struct host_state host = save_host();
    detach(thread);
    trace_counters_close(&thread->counters);
    __atomic_store_n(&the_process->skipped[index_of(thread)], 0, __ATOMIC_SEQ_CST);
    trace_local.thread = NULL;
    thread->owner = NULL;
    restore_host(host, false);
}

/* Early, because glibc sets its first 32 keys without allocating. */
__attribute__((constructor(101))) static void create_exit_key(void)
{
    have_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

/* A plug-in that links the static library may be unloaded before its threads end. */
__attribute__((destructor(101))) static void delete_exit_key(void)
{
    if (atomic_exchange(&have_exit_key, false))
        pthread_key_delete(exit_key);
}
