/* What is known of a recording's target. Samplers and zone rings both add to it. */
#ifndef PROFD_INGEST_TARGET_H
#define PROFD_INGEST_TARGET_H

#include "daemon/ingest/figures.h"
#include "daemon/ingest/options.h"
#include "daemon/ingest/processes.h"

struct ingest_target {
    struct store_writer *writer;
    struct ingest_options options;
    struct ingest_figures figures;
    struct ingest_origins origins;
    struct ingest_stacks stacks;
    struct ingest_threads threads;
    struct ingest_processes processes;
    struct variables variables;
    uint32_t spare_tid;          /* for outer_ids_replace */
    struct ingest_stack unwound; /* for ingest_unwind */
};

/* Stores a trigger and reports it. The reason is valid UTF-8. */
void ingest_trigger(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                    uint64_t duration_ns, const char *reason);

/* The tid under which the recording knows a thread that calls itself inner_tid. */
uint32_t ingest_outer_tid(struct ingest_target *target, uint32_t pid, uint32_t inner_tid);

/* These three work before the sampler has announced the thread or the process, too. */
void ingest_skip_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns);
void ingest_name_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name);
struct jit *ingest_jit(struct ingest_target *target, uint32_t pid);

/* Until the process execs, its stacks end at the caller of this code. Repeating it is harmless. */
void ingest_hide_code(struct ingest_target *target, uint32_t pid, uint64_t start, uint64_t size);

/* How far the process's sampler has got: its mappings are known up to this time. */
uint64_t ingest_sampled_until(struct ingest_target *target, uint32_t pid);

/* Unwinds with the mappings of its time into record's frames, which last until the next call. */
void ingest_unwind(struct ingest_target *target, const struct unwind_input *input,
                   struct store_record *record);
/* The same with a script's frames, unless that is NULL. */
void ingest_unwind_mixed(struct ingest_target *target, const struct unwind_input *input,
                         struct ingest_script_stack *script, struct store_record *record);

#endif
