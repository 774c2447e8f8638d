/* The processes of a recording, from their first record to how they ended. */
#ifndef PROFD_INGEST_PROCESSES_H
#define PROFD_INGEST_PROCESSES_H

#include "daemon/ingest/endings.h"
#include "daemon/ingest/levels.h"
#include "daemon/ingest/programs.h"
#include "daemon/ingest/threads.h"

/* A sampler, as its processes know it. */
struct ingest_client {
    struct wire_hello hello;
    int peer_pid;
    uint64_t time_ns; /* how far it has got */
    bool said_bye;
};

struct ingest_process {
    uint32_t pid, parent_pid;
    const struct ingest_client *sampler; /* NULL before it is announced and after it has ended */
    char *name, *command;                /* NULL before it is announced */
    uint64_t start_ns, end_ns;
    uint64_t exec_ns;    /* when its program replaced another; or 0 */
    uint64_t expires_ns; /* with no sampler: when to stop waiting for news, by the daemon's clock */
    uint64_t cpu_ns;     /* in its last usage record */
    struct ingest_level usage;
    unsigned measures_over; /* a bit for each enum memory_measure that is past the trigger */
    struct ingest_ending ending;
    struct ingest_code code;
    struct ingest_thread_group threads;
    struct store_hold *hold;
};

/* The callbacks may speak of processes and threads again. */
struct ingest_processes {
    struct store_writer *writer;
    struct ingest_threads *threads;
    void (*on_program_end)(void *context, uint32_t pid, uint64_t time_ns); /* by exit or exec */
    void (*on_crash)(void *context, uint32_t pid, uint64_t time_ns, const char *reason);
    void *context;
    struct map by_pid;
    struct ingest_programs ended;
};

static inline struct ingest_process *ingest_processes_find(const struct ingest_processes *processes,
                                                           uint32_t pid)
{
    return map_get_pointer(&processes->by_pid, pid);
}

/* The program that the process ran at that time, if that has ended lately; or else NULL. */
struct ingest_program *ingest_processes_ended_program(const struct ingest_processes *processes,
                                                      uint32_t pid, uint64_t time_ns);

/* Makes one if there is none. NULL past a limit. */
struct ingest_process *ingest_processes_get(struct ingest_processes *processes, uint32_t pid);

/* False past that limit. The command need not be valid UTF-8. */
bool ingest_processes_announce(struct ingest_processes *processes,
                               const struct ingest_client *sampler, const struct wire_process *news,
                               const void *command, size_t command_size);
void ingest_processes_end(struct ingest_processes *processes, const struct ingest_client *sampler,
                          const struct wire_process_end *end);
void ingest_processes_add_usage(struct ingest_processes *processes, const struct wire_usage *usage);

/* The sampler's connection has ended. */
void ingest_processes_abandon(struct ingest_processes *processes,
                              const struct ingest_client *sampler);

/* Writes the last record of each process that has had no sampler since before now_ns. */
void ingest_processes_expire(struct ingest_processes *processes, uint64_t now_ns);

#endif
