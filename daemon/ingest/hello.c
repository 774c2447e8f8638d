/* Reads and checks the record that opens a connection. */
#include <errno.h>
#include <sys/param.h>

#include "daemon/cpu/cpu.h"
#include "daemon/ingest/ingest.h"
#include "daemon/ingest/sampler.h"
#include "daemon/store/catalog.h"

enum {
    HELLO_MAX = 4096
};

static int check_hello(const struct wire_hello *hello, struct error *error)
{
    if (hello->role == WIRE_ROLE_CONTROL)
        return 0;
    if (!store_is_id(hello->recording))
        return error_set(error, -EPROTO, "its recording ID is not 1 to 15 of 0-9 and a-z");
    if (hello->architecture != CPU_ELF_MACHINE)
        return error_set(error, -EPROTONOSUPPORT,
                         "it is built for ELF machine %u, and this daemon unwinds only the stacks "
                         "of machine %u; run a daemon built for the program's architecture",
                         hello->architecture, CPU_ELF_MACHINE);
    if (hello->role == WIRE_ROLE_SAMPLER &&
        (hello->time_ns > INGEST_TIME_MAX || hello->interval_ns < 1000 ||
         hello->interval_ns > INGEST_TIME_MAX))
        return error_set(error, -EPROTO, "its hello has a time or an interval out of range");
    return 0;
}

int ingest_read_hello(const void *bytes, size_t size, struct wire_hello *hello, struct error *error)
{
    *hello = (struct wire_hello){0};
    if (size < offsetof(struct wire_hello, recording))
        return 0;
    memcpy(hello, bytes, offsetof(struct wire_hello, recording));
    if (hello->header.type != WIRE_HELLO || hello->magic != WIRE_MAGIC)
        return error_set(error, -EPROTO, "it does not speak profd's wire format");
    if (hello->version > WIRE_VERSION)
        return error_set(error, -EPROTONOSUPPORT,
                         "it speaks wire version %u, and this daemon only %u; upgrade the daemon",
                         hello->version, WIRE_VERSION);
    if (hello->header.size < WIRE_HELLO_LEAST || hello->header.size > HELLO_MAX ||
        hello->header.size % WIRE_ALIGN)
        return error_set(error, -EPROTO, "its hello has a size of %u bytes", hello->header.size);
    if (size < hello->header.size)
        return 0;
    memcpy(hello, bytes, MIN(hello->header.size, sizeof *hello));
    hello->name[WIRE_NAME_SIZE - 1] = 0;
    if (!hello->architecture) {
        hello->architecture = CPU_FIRST_MACHINE;
        hello->flags |= hello->flags & WIRE_HELLO_KEEP ? WIRE_HELLO_OUTSIDE : 0;
    }
    int status = check_hello(hello, error);
    return status < 0 ? status : (int)hello->header.size;
}
