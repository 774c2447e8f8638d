/* What the files of ingest share. */
#ifndef PROFD_INGEST_STATE_H
#define PROFD_INGEST_STATE_H

#include "daemon/base/bytes.h"
#include "daemon/base/map.h"
#include "daemon/ingest/guest.h"

enum {
    INGEST_PROCESSES_MAX = 16384,
    INGEST_THREADS_MAX = 65536,
    INGEST_ORIGINS_MAX = 65536,
};

struct ingest_stack {
    VEC(struct store_frame) frames;   /* leaf first */
    VEC(struct store_origin *) owned; /* the origins that only this stack keeps alive */
};

struct ingest_process {
    uint32_t pid, parent_pid;
    struct ingest_stream *sampler; /* NULL before it is announced and after it has ended */
    struct store_hold *hold;
    char *name, *command;
    uint64_t start_ns, end_ns;
    uint64_t expires_ns; /* with no sampler: when to stop waiting for news, by the daemon's clock */
    uint16_t ending, code;
    int pidfd;
    int outer_pid;   /* by which the pidfd was opened */
    uint64_t cpu_ns; /* in its last usage record */
    struct space *space;
    struct jit *jit;
    bool jit_grew;
    struct {
        uint64_t start, size;
    } hooks[4]; /* one for each copy of the client library */
    size_t hooks_count;
    struct map unnamed;    /* addresses that a JIT file may yet name, to when they were seen */
    struct map outer_tids; /* by inner tid, where they differ */
    struct ingest_thread *threads;
};

struct ingest_thread {
    uint32_t tid, inner_tid;
    struct ingest_process *process;
    struct ingest_thread *next, **link;
    struct ingest_stream *sampler; /* NULL until it is announced */
    struct store_hold *hold, *sleep_hold;
    char *name;
    bool skipped, named_itself;
    uint64_t start_ns;
    struct ingest_stack sample, sleep;
    uint8_t sleep_state;   /* what the stack in `sleep` means: Lock or Idle */
    struct wire_slice nap; /* the sleep that is held */
};

struct ingest_stream {
    struct ingest *ingest;
    struct wire_hello hello;
    int peer_pid;
    struct bytes partial; /* the start of a record */
    VEC(int) fds;
    struct map files; /* binaries, by number */
    uint8_t *mirror;
    uint64_t time_ns; /* how far it has got */
    bool said_bye;
    struct wire_quality quality;
    struct wire_advice advice;
    bool has_advice;
    uint32_t recent_samples, recent_cuts;
};

struct ingest {
    struct store_writer *writer;
    struct shelf *shelf;
    struct ingest_options options;
    struct rings *rings;
    struct unwinder *unwinder;
    struct unwind_result unwound;
    struct ingest_stack scratch;
    struct map
        wanted; /* origins whose binaries the shelf has been asked for since the last flush */
    struct kernel_symbols *kernel;
    struct map processes, threads;
    struct map origins; /* of mappings; kept until the end */
    VEC(struct ingest_stream *) samplers;
    struct store_origin *truncated, *guessed, *unmapped, *in_kernel, *not_sampled, *lost;
    uint64_t time_ns;
    uint64_t true_cpu_ns, sampler_cpu_ns, own_cpu_ns;
    uint64_t figures[STORE_QUALITY_COUNT], flushed[STORE_QUALITY_COUNT];
    enum wire_engine engine;
    bool default_rate;
};

/* One record from a sampler: its fixed part and its tail. */
struct ingest_record {
    union {
        struct wire_header header;
        struct wire_process process;
        struct wire_process_end process_end;
        struct wire_thread thread;
        struct wire_thread_end thread_end;
        struct wire_file file;
        struct wire_map map;
        struct wire_stack stack;
        struct wire_slice slice;
        struct wire_run run;
        struct wire_usage usage;
        struct wire_quality quality;
        struct wire_jit jit;
        struct wire_note note;
    };
    struct bytes_reader fixed; /* as it came, with all that this daemon does not know */
    const uint8_t *tail;
    size_t tail_size;
};

/* Each handler returns NULL, or what is wrong with the record. */
typedef const char *ingest_handler(struct ingest_stream *stream, const struct ingest_record *in);

/* stream.c: the oldest descriptor that no record has used, or -1. */
int ingest_stream_next_fd(struct ingest_stream *stream);

/* processes.c */
ingest_handler ingest_processes_announce, ingest_processes_end, ingest_processes_usage;
/* NULL past the limit. */
struct ingest_process *ingest_processes_get(struct ingest *ingest, uint32_t pid);
void ingest_processes_abandon(struct ingest_stream *stream);
/* Writes the last record of each process that has had no sampler since before now_ns. */
void ingest_processes_expire(struct ingest *ingest, uint64_t now_ns);

/* threads.c */
ingest_handler ingest_threads_announce, ingest_threads_end;
/* NULL unless this stream announced it and it is not left out. */
struct ingest_thread *ingest_threads_find(const struct ingest_stream *stream, uint32_t tid);
void ingest_threads_close(struct ingest *ingest, struct ingest_thread *thread, uint64_t end_ns,
                          bool exited);

/* code.c */
ingest_handler ingest_code_file, ingest_code_map, ingest_code_jit;
/* Gives the mapping's origin for a frame, or a JIT name, which `stack` then owns. */
struct store_frame ingest_code_frame(struct ingest *ingest, struct ingest_process *process,
                                     const struct unwind_frame *frame, uint64_t time_ns,
                                     struct ingest_stack *stack);

/* Stores the names that have since come for frames that had none. */
void ingest_code_name_late(struct ingest *ingest, struct ingest_process *process);

/* stacks.c */
ingest_handler ingest_stacks_receive;
void ingest_stacks_free(struct ingest_stack *stack);

/* slices.c */
ingest_handler ingest_slices_receive, ingest_slices_asleep, ingest_slices_run;
void ingest_slices_end_nap(struct ingest *ingest, struct ingest_thread *thread, uint64_t end_ns);

/* waits.c */
enum wire_state ingest_waits_classify(const struct wire_stack *sleeper,
                                      const struct unwind_result *unwound);

/* endings.c: fills in how the process ended, if the kernel still knows. False if it lives on. */
bool ingest_endings_look_up(struct ingest_process *process);

#endif
