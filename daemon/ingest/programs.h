/*
 * Programs that have just ended, by exit or by exec. Rings and the sampler's news reach the daemon
 * by different ways, so a stack can come after the end of the program that it was taken in.
 */
#ifndef PROFD_INGEST_PROGRAMS_H
#define PROFD_INGEST_PROGRAMS_H

#include "daemon/base/vec.h"
#include "daemon/ingest/code.h"

struct ingest_program {
    struct ingest_code code;
    uint64_t exec_ns; /* 0 for its process's first */
    uint64_t end_ns;
    uint64_t expires_ns; /* by the daemon's clock */
};

/* The oldest first. */
struct ingest_programs {
    struct ingest_program **items;
    size_t count, capacity;
};

/* Takes over what the program's code owns. */
void ingest_programs_keep(struct ingest_programs *programs, struct ingest_program program);

/* The last one that the process began before time_ns, or NULL. */
struct ingest_program *ingest_programs_find(const struct ingest_programs *programs, uint32_t pid,
                                            uint64_t time_ns);

/* UINT64_MAX leaves nothing to free. */
void ingest_programs_expire(struct ingest_programs *programs, uint64_t now_ns);

#endif
