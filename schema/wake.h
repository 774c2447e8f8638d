/* How `profd attach` calls on a client that is already in a process. See wire.md. */
#ifndef PROFD_SCHEMA_WAKE_H
#define PROFD_SCHEMA_WAKE_H

#include "schema/wire.h"

/* An abstract SOCK_SEQPACKET address: the inode of the pid namespace, and the pid inside it. */
#define WAKE_ADDRESS_FORMAT "profd/%llu/%d"

enum wake_flag {
    WAKE_SAMPLE = 1 << 0, /* else the caller samples, and wants only the zones */
    WAKE_CPU_TIME = 1 << 1,
    WAKE_NO_SWITCHES = 1 << 2,
    WAKE_LOCKS = 1 << 3,
    WAKE_DEFAULT_RATE = 1 << 4, /* nobody asked for rate_hz */
    WAKE_SWITCHES = 1 << 5,
    WAKE_NO_WAITS = 1 << 6,
    WAKE_NO_SCRIPTS = 1 << 7,
};

/* One packet each way. Later versions add fields at the end. */
struct wake_request {
    uint32_t flags;
    uint32_t rate_hz, stack_bytes;
    uint32_t engine; /* enum profd_engine */
    char recording[WIRE_ID_SIZE];
    char socket_path[112];
    char skip_globs[1024];
    uint32_t heap_bytes; /* 0 leaves the client's own setting */
};

struct wake_reply {
    int32_t status;  /* 0 or a negative errno */
    uint32_t engine; /* enum wire_engine */
    char message[320];
    uint32_t heap_bytes; /* what it has taken of the request's */
};

#endif
