/* How a guest under `record` finds the sampler outside, and passes it a ring. */
#ifndef PROFD_GUEST_HANDOVER_H
#define PROFD_GUEST_HANDOVER_H

#include "client/guest/ring.h"
#include "client/os/socket.h"

#define GUEST_VARIABLE "PROFD_TICKS"

/* What `record` puts into that variable. */
struct guest_invitation {
    uint64_t period_ns, ring_bytes, stack_bytes;
    uint64_t filters; /* how many seccomp filters are known to spare the guest's calls */
    uint64_t reads_scripts, event_period_ns; /* as in the ring */
    char path[OS_SOCKET_PATH_SIZE];
};

enum {
    GUEST_INVITATION_SIZE = 6 * 21 + OS_SOCKET_PATH_SIZE
};

void guest_invitation_write(const struct guest_invitation *invitation,
                            char text[GUEST_INVITATION_SIZE]);
bool guest_invitation_read(const char *text, struct guest_invitation *invitation);

/* False if a filter on the caller would kill it for one of the guest's system calls. */
bool guest_calls_are_safe(void);

/*
 * A new ring that the sampler has too, with the calling thread's birth in it; or NULL. Its
 * descriptors are closed again. Async-signal-safe, but it may set errno.
 */
struct guest_ring *guest_hand_over(const struct guest_invitation *invitation);
void guest_ring_unmap(struct guest_ring *ring); /* takes NULL */

#endif
