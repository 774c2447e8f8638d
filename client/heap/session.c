/* Makes a ring for each recording, hands it to the daemon, and finds room in it for records. */
#include "client/heap/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/memory.h"
#include "client/os/syscall.h"
#include "client/trace/control.h"
#include "client/trace/handover.h"

#define RETRY_NS (100 * OS_MS)
#define PATIENCE_NS (2 * OS_SECOND)

enum {
    RING_BYTES = 8 << 20,
    SPACE_OVER_RING = 128,
};

/* In a page that is zero in a child, however that was forked: the ring is not mapped there. */
static struct session {
    struct heap_header *_Atomic ring;
    _Atomic uint32_t holders;
    _Atomic bool is_changing;
    _Atomic uint32_t generation; /* of the target that was last acted on, like the interval */
    _Atomic uint32_t interval;
    _Atomic uint64_t retry_at_ns;
    _Atomic uint64_t stalled_at; /* one more than the tail at which waiting was given up */
    char recording[WIRE_ID_SIZE];
    bool has_had_ring;
    _Atomic bool has_missed; /* there was no ring when one was wanted */
} * session;

static _Atomic uint32_t wanted_interval, wanted_refusal;
static _Atomic uint64_t most_ring_bytes = RING_BYTES;
static _Atomic bool calls_are_forbidden;
static _Atomic uint64_t forked_id, forked_position;

bool heap_session_prepare(void)
{
    session = os_map(sizeof *session, -1);
    return session && OS_SYSCALL(SYS_madvise, session, sizeof *session, MADV_WIPEONFORK) == 0;
}

void heap_session_configure(uint32_t interval, enum heap_refusal refusal)
{
    wanted_refusal = refusal;
    wanted_interval = interval;
}

uint32_t heap_session_interval(void)
{
    return wanted_interval;
}

void heap_session_note_missed(void)
{
    session->has_missed = true;
}

void heap_forbid_calls(void)
{
    calls_are_forbidden = true;
}

bool heap_may_call(void)
{
    return !calls_are_forbidden;
}

/* A file over the size limit would raise SIGXFSZ, and the host needs its address space. */
static uint64_t affordable_bytes(void)
{
    struct rlimit file = {0}, space = {0};
    uint64_t bytes = most_ring_bytes;

    OS_SYSCALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &file);
    OS_SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
    while (bytes &&
           (heap_memory_bytes(bytes) > file.rlim_cur || bytes > space.rlim_cur / SPACE_OVER_RING))
        bytes /= 2;
    return heap_is_ring_size(bytes) ? bytes : 0;
}

/* Of the kernel's random bytes, which are also the stack's canary and so are not given away. */
static uint32_t program_mark(void)
{
    uint64_t words[2];

    memcpy(words, (const void *)getauxval(AT_RANDOM), sizeof words);
    return (uint32_t)((words[0] ^ words[1]) * 0x9e3779b97f4a7c15ull >> 32);
}

/* Sealed, so that the daemon can map it without fear of a SIGBUS. */
static struct heap_header *make_ring(int memory, uint32_t interval)
{
    uint64_t bytes = affordable_bytes(), size = heap_memory_bytes(bytes), now_ns = os_now_ns();

    if (!bytes || OS_SYSCALL(SYS_ftruncate, memory, size) < 0 ||
        OS_SYSCALL(SYS_fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return NULL;
    struct heap_header *ring = os_map(size, memory);
    if (!ring)
        return NULL;
    OS_SYSCALL(SYS_madvise, ring, size, MADV_DONTFORK);
    OS_SYSCALL(SYS_madvise, ring, size, MADV_DONTDUMP);
    ring->magic = HEAP_MAGIC;
    ring->refusal = wanted_refusal;
    /* Stale stack bytes must not look like a seal. No address or small number has these bits. */
    ring->id = 0xa5ull << 56 | ((now_ns ^ (uintptr_t)ring) * 0x9e3779b97f4a7c15ull) >> 8;
    ring->program = program_mark();
    ring->ring_bytes = bytes;
    ring->interval = interval;
    ring->start_ns = now_ns;
    ring->parent_id = session->has_had_ring ? 0 : forked_id;
    ring->parent_position = forked_position;
    ring->is_late = session->has_missed;
    return ring;
}

static int open_ring(const struct trace_target *target, uint32_t interval)
{
    int memory = (int)OS_SYSCALL(SYS_memfd_create, "profd-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (memory < 0)
        return memory;
    struct heap_header *ring = make_ring(memory, interval);
    int status = ring ? trace_hand_over_memory(target, HEAP_WIRE_RING, memory) : -ENOMEM;
    os_close_fd(memory);
    if (status < 0) {
        os_unmap(ring, ring ? heap_memory_bytes(ring->ring_bytes) : 0);
        return status;
    }
    memcpy(session->recording, target->recording, WIRE_ID_SIZE);
    session->has_had_ring = true;
    session->stalled_at = 0;
    session->ring = ring;
    return 0;
}

/* One that another thread is still writing to stays mapped. The daemon takes its pages back. */
static void leave_ring(void)
{
    struct heap_header *ring = atomic_exchange(&session->ring, NULL);

    ring->left_ns = os_now_ns();
    session->has_missed = session->has_missed || ring->head;
    if (!session->holders)
        os_unmap(ring, heap_memory_bytes(ring->ring_bytes));
}

static void follow_target(void)
{
    struct trace_target target;
    uint32_t generation = trace_control_read(&target), interval = wanted_interval;
    const struct heap_header *ring = session->ring;
    bool is_new = generation != session->generation || interval != session->interval;

    if (!generation)
        return;
    if (ring && (ring->closed || ring->interval != interval ||
                 (is_new && target.flags & TRACE_TARGET_RENEW) ||
                 memcmp(session->recording, target.recording, WIRE_ID_SIZE) != 0))
        leave_ring();
    int status = !session->ring && interval && target.recording[0] && (is_new || !ring)
                     ? open_ring(&target, interval)
                     : 0;
    bool may_pass = status == -EAGAIN || status == -EMFILE || status == -ETOOMANYREFS;
    session->retry_at_ns = may_pass ? os_now_ns() + RETRY_NS : 0;
    session->generation = generation;
    session->interval = interval;
}

static struct heap_header *hold(void)
{
    session->holders++;
    struct heap_header *ring = session->ring;
    if (!ring)
        session->holders--;
    return ring;
}

struct heap_header *heap_session_hold(void)
{
    if (!session)
        return NULL;
    struct heap_header *ring = hold();
    bool is_stale =
        session->generation != trace_generation() || session->interval != wanted_interval ||
        (ring ? ring->closed : session->retry_at_ns && os_now_ns() > session->retry_at_ns);
    if (!is_stale || calls_are_forbidden || atomic_exchange(&session->is_changing, true))
        return ring;
    int saved_errno = errno, cancel;
    heap_session_release(ring);
    /* To connect is a cancellation point, and neither malloc nor fork may be one. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    follow_target();
    session->has_missed = session->has_missed || !session->ring;
    session->is_changing = false;
    pthread_setcancelstate(cancel, NULL);
    errno = saved_errno;
    return hold();
}

void heap_session_release(struct heap_header *ring)
{
    if (ring)
        session->holders--;
}

void heap_session_shrink(void)
{
    most_ring_bytes = HEAP_RING_BYTES_MIN;
    if (!session || atomic_exchange(&session->is_changing, true))
        return;
    if (session->ring)
        leave_ring();
    session->generation = 0;
    session->is_changing = false;
}

void heap_session_before_fork(void)
{
    struct heap_header *ring = hold();

    forked_id = ring ? ring->id : 0;
    forked_position = ring ? ring->head : 0;
    heap_session_release(ring);
}

/* At once, if the child has blocks of its parent's: the parent may be about to end. */
void heap_session_after_fork(void)
{
    if (forked_position)
        heap_session_release(heap_session_hold());
}

/* Whoever asks for every allocation is held back for as long as the daemon keeps reading. */
static bool await_reader(struct heap_header *ring, uint64_t tail)
{
    if (ring->interval > 1 || calls_are_forbidden || session->stalled_at == tail + 1)
        return false;
    struct timespec nap = os_timespec(OS_MS / 2);
    for (uint64_t until_ns = os_now_ns() + PATIENCE_NS; !ring->closed && os_now_ns() < until_ns;) {
        OS_SYSCALL(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap);
        if (ring->tail != tail)
            return true;
    }
    session->stalled_at = tail + 1;
    return false;
}

void *heap_session_claim(struct heap_header *ring, enum heap_type type, size_t size)
{
    /* Samples leave room for frees, without which they would look like leaks. */
    uint64_t room = type == HEAP_SAMPLE ? ring->ring_bytes / 4 * 3 : ring->ring_bytes, head;

    for (size = WIRE_ALIGNED(size);;) {
        uint64_t tail = ring->tail;
        head = ring->head;
        if (head + size - tail <= room) {
            if (atomic_compare_exchange_weak(&ring->head, &head, head + size))
                break;
        } else if (!await_reader(ring, tail)) {
            ++*(type == HEAP_SAMPLE ? &ring->samples_lost : &ring->frees_lost);
            return NULL;
        }
    }
    struct heap_record *record =
        (void *)((char *)ring + HEAP_HEADER_BYTES + (head & (ring->ring_bytes - 1)));
    record->size = (uint32_t)size;
    atomic_store_explicit(&record->seal, ~(head ^ ring->id), memory_order_release);
    record->type = type;
    record->time_ns = os_now_ns();
    return record;
}

void heap_session_commit(struct heap_record *record)
{
    atomic_store_explicit(&record->seal, ~atomic_load_explicit(&record->seal, memory_order_relaxed),
                          memory_order_release);
}
