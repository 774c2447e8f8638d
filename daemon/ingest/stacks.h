/* Unwinds a copy of a stack into the frames that the log stores. */
#ifndef PROFD_INGEST_STACKS_H
#define PROFD_INGEST_STACKS_H

#include "daemon/base/vec.h"
#include "daemon/ingest/code.h"
#include "daemon/ingest/origins.h"
#include "daemon/ingest/scripts.h"

/* A zeroed one is empty. */
struct ingest_stack {
    VEC(struct store_frame) frames;   /* leaf first */
    VEC(struct store_origin *) owned; /* the origins that only this stack keeps alive */
};

void ingest_stack_clear(struct ingest_stack *stack);
void ingest_stack_free(struct ingest_stack *stack);

struct ingest_stacks {
    struct ingest_origins *origins;
    struct unwinder *unwinder;
    struct kernel_symbols *kernel; /* NULL until it is needed */
    struct ingest_stack caught;    /* of the last catch, which no later record uses */
    struct unwind_result unwound;  /* of the last stack */
    struct ingest_scripts scripts;
};

void ingest_stacks_begin(struct ingest_stacks *stacks, struct ingest_origins *origins);
void ingest_stacks_end(struct ingest_stacks *stacks);

/*
 * Each adds frames at the root. The addresses come leaf first, and may be unaligned.
 * `entry`, unless NULL, is the leaf if none of them has a name.
 */
void ingest_stacks_add_kernel(struct ingest_stacks *stacks, const uint8_t *addresses, size_t count,
                              const char *entry, struct ingest_stack *stack);
void ingest_stacks_add_user(struct ingest_stacks *stacks, struct ingest_code *code,
                            const struct unwind_input *input, uint64_t time_ns,
                            struct ingest_stack *stack);
/* The same with a script's frames, each under the native one that runs it. */
void ingest_stacks_add_mixed(struct ingest_stacks *stacks, struct ingest_code *code,
                             const struct unwind_input *input, struct ingest_script_stack *script,
                             uint64_t time_ns, struct ingest_stack *stack);

#endif
