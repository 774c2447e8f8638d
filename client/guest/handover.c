/* Passes a guest's ring to the sampler outside. */
#include "client/guest/handover.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "client/guest/lives.h"
#include "client/os/memory.h"
#include "client/os/seccomp.h"
#include "client/os/syscall.h"

void guest_invitation_write(const struct guest_invitation *invitation,
                            char text[GUEST_INVITATION_SIZE])
{
    snprintf(text, GUEST_INVITATION_SIZE,
             "%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%s",
             invitation->period_ns, invitation->ring_bytes, invitation->stack_bytes,
             invitation->filters, invitation->reads_scripts, invitation->event_period_ns,
             invitation->path);
}

bool guest_invitation_read(const char *text, struct guest_invitation *invitation)
{
    uint64_t *const numbers[] = {&invitation->period_ns,     &invitation->ring_bytes,
                                 &invitation->stack_bytes,   &invitation->filters,
                                 &invitation->reads_scripts, &invitation->event_period_ns};
    char *end;

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++, text = end + 1) {
        *numbers[i] = strtoull(text, &end, 10);
        if (*end != ':')
            return false;
    }
    return invitation->period_ns && guest_ring_has_size(invitation->ring_bytes) &&
           os_socket_path(text, invitation->path) == 0;
}

bool guest_calls_are_safe(void)
{
    static const long calls[] = {SYS_timer_create, SYS_timer_settime, SYS_timer_delete,
                                 SYS_sigaltstack,  SYS_memfd_create,  SYS_getrusage};
    return os_seccomp_spares(calls, sizeof calls / sizeof *calls);
}

static uint64_t limit_of(int resource)
{
    struct rlimit limit = {0};

    OS_SYSCALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* Sealed, so that the sampler can map it without fear of a SIGBUS. */
static struct guest_ring *make_ring(const struct guest_invitation *invitation, int memory)
{
    uint64_t file_bytes_max = limit_of(RLIMIT_FSIZE);
    size_t bytes = invitation->ring_bytes;

    if (limit_of(RLIMIT_AS) != RLIM_INFINITY || guest_ring_size(bytes) > file_bytes_max)
        bytes = GUEST_RING_BYTES_MIN;
    /* A file over that limit would raise SIGXFSZ. */
    if (guest_ring_size(bytes) > file_bytes_max ||
        OS_SYSCALL(SYS_ftruncate, memory, guest_ring_size(bytes)) < 0 ||
        OS_SYSCALL(SYS_fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return NULL;
    struct guest_ring *ring = os_map(guest_ring_size(bytes), memory);
    if (!ring)
        return NULL;
    guest_ring_init(ring, bytes, invitation->period_ns, (uint32_t)invitation->stack_bytes);
    ring->reads_scripts = invitation->reads_scripts;
    ring->event_period_ns = invitation->event_period_ns;
    ring->pid = (uint32_t)OS_SYSCALL(SYS_getpid);
    ring->parent_pid = (uint32_t)OS_SYSCALL(SYS_getppid);
    OS_SYSCALL(SYS_prctl, PR_GET_NAME, ring->name);
    guest_thread_introduce(ring);
    return ring;
}

struct guest_ring *guest_hand_over(const struct guest_invitation *invitation)
{
    int memory = (int)OS_SYSCALL(SYS_memfd_create, "profd-ticks", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (memory < 0)
        return NULL;
    struct guest_ring *ring = make_ring(invitation, memory);
    int socket = ring ? os_socket_connect(invitation->path) : -1;
    if (socket < 0 || os_socket_send(socket, "", 1, memory) < 0) {
        guest_ring_unmap(ring);
        ring = NULL;
    }
    if (socket >= 0)
        OS_SYSCALL(SYS_close, socket);
    OS_SYSCALL(SYS_close, memory);
    return ring;
}

void guest_ring_unmap(struct guest_ring *ring)
{
    if (ring)
        os_unmap(ring, guest_ring_size(ring->data_bytes));
}
