/* Copies /proc/self/maps into the guest's ring. */
#include "client/guest/maps.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "client/guest/lock.h"
#include "client/guest/ticks.h"
#include "client/os/arithmetic.h"
#include "client/os/syscall.h"

enum {
    TEXT_BYTES_MAX = GUEST_RECORD_BYTES_MAX - sizeof(struct guest_maps),
    PIECE_BYTES = 512, /* the caller may be a handler on a small stack */
};

/* To read it twice costs less than the pages of a record that is too large. */
static size_t measure(long fd)
{
    char piece[PIECE_BYTES];
    size_t size = 0;

    for (long got;
         size < TEXT_BYTES_MAX && (got = OS_SYSCALL(SYS_read, fd, piece, sizeof piece)) > 0;)
        size += (size_t)got;
    return least(size, TEXT_BYTES_MAX);
}

static void copy(struct guest_ring *ring, long fd)
{
    size_t room = measure(fd), size = 0;
    struct guest_maps *maps = guest_ring_claim(ring, GUEST_MAPS, sizeof *maps + room);

    if (!maps)
        return;
    for (long got; size < room && (got = OS_SYSCALL(SYS_pread64, fd, (char *)(maps + 1) + size,
                                                    room - size, size)) > 0;)
        size += (size_t)got;
    maps->text_bytes = size;
    maps->record.time_ns = os_kernel_clock_ns(CLOCK_MONOTONIC);
    guest_ring_commit(&maps->record);
}

static void write_maps(struct guest_ring *ring)
{
    long fd = OS_SYSCALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    copy(ring, fd);
    OS_SYSCALL(SYS_close, fd);
}

static void report(bool may_be_confined)
{
    uint64_t mask;

    if (!guest_lock(&mask))
        return;
    struct guest_ring *ring = guest_ticks_hold_ring();
    if (ring && !(may_be_confined && OS_SYSCALL(SYS_prctl, PR_GET_SECCOMP) > 0))
        write_maps(ring);
    if (ring)
        guest_ticks_release_ring();
    guest_unlock(mask);
}

void guest_maps_report_start(void)
{
    report(false);
}

void guest_maps_report_end(void)
{
    report(true);
}
