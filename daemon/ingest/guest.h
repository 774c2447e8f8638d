/* What the reader of zone rings may ask of the rest of ingest. */
#ifndef PROFD_INGEST_GUEST_H
#define PROFD_INGEST_GUEST_H

#include "daemon/ingest/ingest.h"
#include "daemon/unwind/unwind.h"

struct store_writer *ingest_writer(struct ingest *ingest);
const struct ingest_options *ingest_options(const struct ingest *ingest);

void ingest_count(struct ingest *ingest, enum store_figure figure, uint64_t more);

/* Stores a trigger and reports it. The reason is valid UTF-8. */
void ingest_trigger(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns,
                    uint64_t duration_ns, const char *reason);

/* The tid under which the recording knows a thread that calls itself inner_tid. */
uint32_t ingest_outer_tid(struct ingest *ingest, uint32_t pid, uint32_t inner_tid);

/* These three work before the sampler has announced the thread or the process, too. */
void ingest_skip_thread(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns);
void ingest_name_thread(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name);
struct jit *ingest_jit(struct ingest *ingest, uint32_t pid);

/* Until the process execs, its stacks end at the caller of this code. Repeating it is harmless. */
void ingest_hide_code(struct ingest *ingest, uint32_t pid, uint64_t start, uint64_t size);

/* How far the process's sampler has got: its mappings are known up to this time. */
uint64_t ingest_sampled_until(struct ingest *ingest, uint32_t pid);

/* Unwinds with the process's mappings into record's frames, which last until the next call. */
void ingest_unwind(struct ingest *ingest, const struct unwind_input *input,
                   struct store_record *record);

#endif
