/* For each address in a binary, a compact rule that leads to the caller, made once and cached. */
#ifndef PROFD_UNWIND_RULES_H
#define PROFD_UNWIND_RULES_H

#include "daemon/base/map.h"
#include "daemon/unwind/frame_layout.h"
#include "daemon/unwind/space.h"
#include "daemon/unwind/tail_calls.h"

enum rule_kind {
    RULE_NONE,     /* nothing is known */
    RULE_TABLE,    /* a register plus offsets, from call frame information */
    RULE_INFERRED, /* the same, from reading the code, so its result needs a check */
    RULE_ODD,      /* the call frame program has to be run each time */
    RULE_SIGNAL,   /* the trampoline to which a signal handler returns */
    RULE_ROOT,
};

enum rule_call {
    RULE_NO_CALL,
    RULE_DIRECT_CALL,
    RULE_INDIRECT_CALL,
    RULE_PLANTED, /* a return address that the kernel or a coroutine library wrote */
};

struct rule {
    int32_t cfa_offset;
    int32_t call_distance; /* to the target of a direct call */
    uint8_t kind, cfa_register;
    uint8_t call;         /* what precedes a return address */
    bool returns_by_link; /* the return address is still in the link register */
    uint8_t saved_count;
    uint8_t saved_registers[CPU_PRESERVED_COUNT];
    int16_t saved_offsets[CPU_PRESERVED_COUNT]; /* from the CFA */
    int16_t return_offset;
};

/* A zeroed one is empty. */
struct rules {
    VEC(struct rule) rules;
    struct map indices;    /* a place -> 1 + the index of its rule */
    struct map depths;     /* a place -> a packed struct frame_depth */
    struct map tail_calls; /* a hash of an address and a function -> an enum tail_call */
};

/* A pc as a binary sees it. */
struct rule_place {
    struct binary *binary;
    uint64_t address;
    bool returned;
};

/* Valid until the next call. */
const struct rule *rules_find(struct rules *rules, struct rule_place place);

/* By its unwind table, or else from its symbol up to the place. It has no binary if unknown. */
struct code_range rules_function_at(struct rule_place place);

/* Whether a call to an address in a binary leads to that function. */
enum tail_call rules_find_tail_call(struct rules *rules, struct binary *binary, uint64_t address,
                                    struct code_range function);

/* The same for a call to a stub in another binary, by the name of the function that it enters. */
enum tail_call rules_find_stub_call(struct rules *rules, struct binary *binary, uint64_t stub,
                                    struct code_range function);

/* How far the frame pointer lies above the stack pointer there. */
struct frame_depth rules_find_depth(struct rules *rules, struct rule_place place);

void rules_free(struct rules *rules);

#endif
