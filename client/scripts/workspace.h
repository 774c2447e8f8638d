/* Turns a runtime's walk into the records of the wire, in a signal handler or in a sampler. */
#ifndef PROFD_SCRIPTS_WORKSPACE_H
#define PROFD_SCRIPTS_WORKSPACE_H

#include "client/include/profd.h"
#include "client/scripts/python/frames.h"
#include "schema/wire.h"

enum {
    SCRIPT_SENT_SETS = 2048,
    SCRIPT_LINE_TABLE_MAX = 48 << 10,
};

/* A whole section of a stack record. */
struct script_stack {
    struct wire_section section;
    struct wire_script head;
    struct wire_script_frame frames[WIRE_SCRIPT_FRAMES_MAX];
};

/* A whole record, but for its header. */
struct script_function {
    struct wire_script_function head;
    uint8_t tail[sizeof(struct profd_function) + SCRIPT_LINE_TABLE_MAX];
};

/* For one walk at a time. Large, so map it, and only what is used becomes resident. */
struct script_workspace {
    /* Its owner sets these before each walk. */
    pid_t tid;
    struct script_range own_stack; /* in a handler: what is in use of the native stack, if known */
    uint64_t now_ns;
    uint64_t salt;  /* differs between programs, whose functions may have the same numbers */
    uint64_t epoch; /* once this changes, the daemon is taken to know no function */
    bool (*send)(void *context, const struct script_function *function, size_t size);
    void *send_context;

    /* A runtime that is built in may add these to what the public structs hold. */
    uint32_t flags; /* enum wire_script_flag */
    enum wire_line_format line_format;
    size_t line_table_bytes;
    uint8_t line_table[SCRIPT_LINE_TABLE_MAX];
    struct python_workspace python;
    struct {
        uintptr_t frames[WIRE_SCRIPT_FRAMES_MAX];
        int lines[WIRE_SCRIPT_FRAMES_MAX];
    } ruby;

    struct profd_frame frames[WIRE_SCRIPT_FRAMES_MAX];
    struct profd_function function;
    struct script_function record;
    struct script_stack stack;
    struct script_keys sent[SCRIPT_SENT_SETS];
};

/* How a built-in runtime's callbacks get from what they are given to the rest. */
#define SCRIPT_WORKSPACE_OF(pointer, member)                                                       \
    ((struct script_workspace *)((char *)(pointer)-offsetof(struct script_workspace, member)))

/* Walks, and sends the functions that are new. NULL if there are no frames and no flags. */
const struct script_stack *script_take(struct script_workspace *workspace,
                                       const struct profd_runtime *runtime);

static inline size_t script_stack_bytes(const struct script_stack *stack)
{
    return stack ? sizeof stack->section + stack->section.size : 0;
}

#endif
