/* What is known of one thread's present sleep. */
#ifndef PROFD_WAITS_WAIT_H
#define PROFD_WAITS_WAIT_H

#include <stdbool.h>

#include "client/os/proc.h"
#include "schema/calls.h"
#include "schema/wire.h"

enum {
    WAIT_TEXT_SIZE = 256
};

/* A zeroed one says nothing. */
struct wait_finding {
    uint64_t address;
    pid_t peer_pid, peer_tid;
    enum wire_object object;
    char task_state;
    bool may_change; /* so a long sleep is worth another look */
    bool needs_peer; /* nobody but the peer can end it, and it has no time limit */
    char peer_name[WIRE_THREAD_NAME_SIZE];
    char text[WAIT_TEXT_SIZE];
};

struct wait_call {
    enum call_kind kind;
    int32_t number;
    uint64_t arguments[4];
};

struct wait {
    struct thread *next, **link; /* while another look is due */
    uint8_t queue, failed_proofs;
    bool is_hidden, knows_state, was_handed_over, is_deadlocked;
    uint64_t since_ns, peer_since_ns, looked_ns, due_ns;
    uint64_t searched_ns; /* for the holder of a file lock */
    struct wait_call call;
    struct wait_finding found;
};

#endif
