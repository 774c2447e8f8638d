/* Makes the shared memory for a recording, hands it over, and unmaps it after its last use. */
#include "client/trace/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "client/trace/control.h"
#include "client/trace/handover.h"

#define LOCK_PATIENCE_NS (250 * OS_MS)
#define RETRY_NS (100 * OS_MS)

/* From the linker, if there is any TRACE_HOOK in this file of code. */
extern const char __start_profd_hooks[] __attribute__((weak, visibility("hidden")));
extern const char __stop_profd_hooks[] __attribute__((weak, visibility("hidden")));

static size_t memory_size(uint32_t ring_count)
{
    return TRACE_RINGS_OFFSET + (size_t)ring_count * TRACE_RING_SIZE;
}

/* A file over the size limit would raise SIGXFSZ, and the host needs its address space. */
static uint32_t affordable_rings(void)
{
    struct rlimit file = {0}, space = {0};
    uint32_t count = TRACE_THREADS_MAX;

    getrlimit(RLIMIT_FSIZE, &file);
    getrlimit(RLIMIT_AS, &space);
    while (count && (memory_size(count) > file.rlim_cur || memory_size(count) > space.rlim_cur / 8))
        count /= 2;
    return count;
}

/* The kernel keeps time by these ticks only where they are steady and the same on every CPU. */
static bool ticks_are_steady(void)
{
    char source[32] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, source, sizeof source);
    close(fd);
    return size == sizeof CPU_CLOCK_SOURCE &&
           memcmp(source, CPU_CLOCK_SOURCE "\n", (size_t)size) == 0;
}

/* Rings stay inaccessible until they are used, or mlockall in the host would fill them all. */
static struct trace_header *map_memory(int fd, size_t size)
{
    if (ftruncate(fd, (off_t)size) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return NULL;
    void *memory = mmap(NULL, size, PROT_NONE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    munlock(memory, size);
    madvise(memory, size, MADV_DONTFORK);
    madvise(memory, size, MADV_DONTDUMP);
    if (mprotect(memory, TRACE_RINGS_OFFSET, PROT_READ | PROT_WRITE) == 0)
        return memory;
    munmap(memory, size);
    return NULL;
}

/* Starts from the address, so that two copies of the library do not agree by chance. */
static uint32_t next_serial(void)
{
    static uint32_t count;
    return ((uint32_t)((uintptr_t)&count >> 4) + ++count) | 1u << 31;
}

static int start(struct trace_session *session, const struct trace_target *target)
{
    uint32_t ring_count = affordable_rings();
    if (!ring_count)
        return -EFBIG;
    int fd = memfd_create("profd-zones", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    struct trace_header *header = map_memory(fd, memory_size(ring_count));
    if (!header) {
        close(fd);
        return -ENOMEM;
    }
    header->magic = TRACE_MAGIC;
    header->hooks.start = (uintptr_t)__start_profd_hooks;
    header->hooks.size = (uintptr_t)__stop_profd_hooks - header->hooks.start;
    if (!trace_settings.monotonic && ticks_are_steady())
        header->clock = TRACE_CLOCK_TICKS;
    /* Again, if the thread was preempted between the two clocks. */
    for (int tries = 0; tries < 4 && os_now_ns() - header->start_ns > 2000; tries++) {
        header->start_ns = os_now_ns();
        header->start_ticks = cpu_ticks();
    }
    session->references = 1;
    session->serial = next_serial();
    session->pid = header->pid = (uint32_t)getpid();
    session->ring_count = ring_count;
    memcpy(session->recording, target->recording, WIRE_ID_SIZE);
    session->header = header;

    int status = trace_hand_over_memory(target, TRACE_WIRE_RINGS, fd);
    close(fd);
    if (status < 0)
        trace_session_release(session);
    return status;
}

static int start_in_free_entry(struct trace_sessions *sessions, const struct trace_target *target)
{
    for (size_t i = 0; i < sizeof sessions->entries / sizeof *sessions->entries; i++) {
        if (sessions->entries[i].header)
            continue;
        int status = start(&sessions->entries[i], target);
        if (status == 0)
            sessions->current = &sessions->entries[i];
        return status;
    }
    return -ENOSPC;
}

static bool still_serves(const struct trace_session *session, const struct trace_target *target,
                         bool target_is_new)
{
    return !session->header->closed && !(target_is_new && target->flags & TRACE_TARGET_RENEW) &&
           memcmp(session->recording, target->recording, WIRE_ID_SIZE) == 0;
}

static void follow_target(struct trace_sessions *sessions, const struct trace_target *target,
                          uint32_t generation)
{
    bool is_new = generation != sessions->generation;

    sessions->generation = generation;
    if (sessions->current && !still_serves(sessions->current, target, is_new)) {
        sessions->current->header->left_ns = os_now_ns();
        trace_session_release(sessions->current);
        sessions->current = NULL;
    }
    if (is_new || (sessions->retry_at_ns && os_now_ns() >= sessions->retry_at_ns)) {
        int status = 0;
        if (!sessions->current && target->recording[0])
            status = start_in_free_entry(sessions, target);
        bool may_pass = status == -EAGAIN || status == -EMFILE || status == -ETOOMANYREFS;
        sessions->retry_at_ns = may_pass ? os_now_ns() + RETRY_NS : 0;
    }
    if (!sessions->current && !sessions->retry_at_ns) {
        sessions->lost = 0;
        trace_control_close(generation);
    }
}

/* The holder never waits for anything, but a signal handler may have stopped it for good. */
static bool lock(struct trace_sessions *sessions)
{
    for (;;) {
        uint64_t since = 0;
        if (atomic_compare_exchange_strong(&sessions->locked_at_ns, &since, os_now_ns()))
            return true;
        if (os_now_ns() > since + LOCK_PATIENCE_NS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
}

struct trace_session *trace_session_get(struct trace_sessions *sessions, uint32_t *generation)
{
    struct trace_target target;

    if (!lock(sessions))
        return NULL;
    *generation = trace_control_read(&target);
    if (*generation)
        follow_target(sessions, &target, *generation);
    struct trace_session *session = sessions->current;
    if (session) {
        session->references++;
        session->header->lost += atomic_exchange(&sessions->lost, 0);
    }
    sessions->locked_at_ns = 0;
    return session;
}

void trace_session_release(struct trace_session *session)
{
    if (!session || --session->references)
        return;
    munmap(session->header, memory_size(session->ring_count));
    session->header = NULL;
}

uint8_t *trace_session_open_ring(struct trace_session *session, uint32_t index)
{
    struct trace_header *header = session->header;
    uint8_t *chunks = (uint8_t *)header + memory_size(index);

    if (index >= session->ring_count ||
        mprotect(chunks, TRACE_RING_SIZE, PROT_READ | PROT_WRITE) < 0)
        return NULL;
    uint32_t used = header->rings_used;
    while (used <= index && !atomic_compare_exchange_weak(&header->rings_used, &used, index + 1))
        continue;
    return chunks;
}
