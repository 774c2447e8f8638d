/* Points this process's zones, or another's, at a recording. */
#ifndef PROFD_TRACE_TRACE_H
#define PROFD_TRACE_TRACE_H

#include "client/os/socket.h"
#include "schema/wire.h"

/* Set by `record` and the preload library: the recording that this process belongs to. */
#define TRACE_RECORDING_VARIABLE "PROFD_RECORDING"

struct trace_target {
    char socket_path[OS_SOCKET_PATH_SIZE];
    char recording[WIRE_ID_SIZE];
    uint32_t flags; /* enum trace_target_flag */
};

enum trace_target_flag {
    TRACE_TARGET_LOCKS = 1 << 0, /* --locks was given to `attach` */
};

/* From now on the hooks feed this recording. Call it again after the daemon has restarted. */
void trace_join(const struct trace_target *target);
void trace_leave(void);

/* The same for another process. Returns -ENOENT if it does not link the library. */
int trace_invite(pid_t pid, const struct trace_target *target);

#endif
