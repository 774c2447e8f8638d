/* The code of one process: what is mapped, what generated code is called, and which is ours. */
#ifndef PROFD_INGEST_CODE_H
#define PROFD_INGEST_CODE_H

#include "daemon/store/writer.h"
#include "daemon/symbolize/jit.h"
#include "daemon/unwind/unwind.h"

#include "daemon/base/map.h"

struct ingest_code {
    struct store_writer *writer;
    uint32_t pid;
    struct space *space;
    struct jit *jit; /* NULL until it is needed */
    bool jit_grew;
    struct map unnamed; /* addresses that a JIT file may yet name, to when they were seen */
    struct {
        uint64_t start, size;
    } hooks[4]; /* one for each copy of the client library */
    size_t hooks_count;
};

/* Forgets it all, and takes a new space. With NULL it owns nothing afterwards. */
void ingest_code_replace(struct ingest_code *code, struct space *space);

/* For a forked child: it has what its parent had at that time. */
void ingest_code_inherit(struct ingest_code *code, struct ingest_code *parent, uint64_t time_ns);

struct jit *ingest_code_jit(struct ingest_code *code);
void ingest_code_feed_jit(struct ingest_code *code, const struct wire_jit *part, const void *bytes);

/* The name of generated code, or NULL: then the address is remembered, in case a name comes. */
const char *ingest_code_name_at(struct ingest_code *code, uint64_t address, uint64_t time_ns);
/* Stores the names that have since come for frames that had none. */
void ingest_code_name_late(struct ingest_code *code);

/* Stacks are to end at the caller of this code. Repeating it is harmless. */
void ingest_code_hide(struct ingest_code *code, uint64_t start, uint64_t size);
/* How many frames at the leaf are hidden code and what it called. */
size_t ingest_code_hidden_frames(const struct ingest_code *code,
                                 const struct unwind_result *unwound);

#endif
