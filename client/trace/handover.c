/* The short connections over which rings and skipped threads reach the daemon. */
#include "client/trace/handover.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "schema/trace.h"

static int send_record(int socket, const struct wire_header *record, int descriptor)
{
    ssize_t sent = os_socket_send(socket, record, record->size, descriptor);
    return sent < 0 ? (int)sent : sent == record->size ? 0 : -EAGAIN;
}

/* Returns a descriptor. */
static int greet(const struct trace_target *target)
{
    struct wire_hello hello = {
        .header = {.size = sizeof hello, .type = WIRE_HELLO},
        .magic = WIRE_MAGIC,
        .version = WIRE_VERSION,
        .role = WIRE_ROLE_TRACE,
        .time_ns = os_now_ns(),
        .wall_ns = os_clock_ns(CLOCK_REALTIME),
        .pid = (uint32_t)getpid(),
        .architecture = CPU_ELF_MACHINE,
    };
    memcpy(hello.recording, target->recording, sizeof hello.recording);

    int socket = os_socket_connect(target->socket_path);
    int status = socket < 0 ? socket : send_record(socket, &hello.header, -1);
    if (status < 0 && socket >= 0)
        close(socket);
    return status < 0 ? status : socket;
}

int trace_hand_over_memory(const struct trace_target *target, uint16_t type, int memory)
{
    struct wire_header record = {.size = sizeof record, .type = type};
    int socket = greet(target);
    if (socket < 0)
        return socket;
    int status = send_record(socket, &record, memory);
    close(socket);
    return status;
}

int trace_hand_over_skipped(const struct trace_target *target, pid_t pid, const uint32_t *tids,
                            size_t count)
{
    int socket = -1, status = 0;

    for (size_t i = 0; i < count && status == 0; i++) {
        uint32_t tid = __atomic_load_n(&tids[i], __ATOMIC_SEQ_CST);
        if (!tid)
            continue;
        if (socket < 0 && (socket = greet(target)) < 0)
            return socket;
        struct trace_wire_skip skip = {
            .header = {.size = sizeof skip, .type = TRACE_WIRE_SKIP},
            .time_ns = os_now_ns(),
            .pid = (uint32_t)pid,
            .inner_tid = tid,
        };
        status = send_record(socket, &skip.header, -1);
    }
    if (socket >= 0)
        close(socket);
    return status;
}
