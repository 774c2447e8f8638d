/* Turns registers and a copy of the stack into a list of frames, choosing a method for each. */
#include "daemon/unwind/unwind.h"

#include "daemon/unwind/call_sites.h"
#include "daemon/unwind/lost_link.h"
#include "daemon/unwind/step.h"

_Static_assert((int)CPU_REGISTERS == (int)WIRE_REGISTERS, "a sample holds every register");

enum {
    PAGE_BYTES = 4096,      /* or a multiple */
    COPY_UNIT_BYTES = 1024, /* a sampler asks for a multiple of this */
};

struct unwinder {
    struct rules rules;
    struct map call_sites;
};

struct unwinder *unwinder_new(void)
{
    return memory_new(sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rules_free(&unwinder->rules);
    call_sites_forget(&unwinder->call_sites);
    free(unwinder);
}

/* The word below its return address is the frame pointer, or else padding. */
static bool step_out_of_trampoline(struct cursor *cursor)
{
    uint64_t sp = cursor->registers[CPU_SP], link, pc;

    if (!cursor_read(cursor, sp, &link) || !cursor_read(cursor, sp + CPU_WORD, &pc))
        return false;
    if (cursor->registers[CPU_FP] == sp)
        cursor->registers[CPU_FP] = link;
    cursor_return(cursor, sp + 2ull * CPU_WORD, pc, CPU_PRESERVED);
    return true;
}

static bool step_by_search(struct search *search, struct cursor *cursor, struct rule_place place)
{
    if (!place.binary && place.returned &&
        space_is_trampoline(search->space, cursor->registers[CPU_PC] - 1))
        return step_out_of_trampoline(cursor);
    return search_follow_frame_record(search, cursor) ||
           (!cursor->ran_off && search_up_the_stack(search, cursor, place));
}

static bool step_by_inference(struct search *search, struct cursor *cursor, struct rule_place place,
                              const struct rule *rule)
{
    struct cursor caller = *cursor;
    if (!step_by_offsets(&caller, rule) ||
        !search_is_return_address(search, caller.registers[CPU_PC])) {
        cursor->ran_off = caller.ran_off;
        return step_by_search(search, cursor, place);
    }
    *cursor = caller;
    return true;
}

/* The table needs a value that the sample does not hold. */
static bool step_without_value(struct search *search, struct cursor *cursor,
                               struct rule_place place, const struct rule *rule)
{
    return search_left_over_registers(search, cursor, place) ||
           search_saved_stack_pointer(search, cursor, place, rule) ||
           search_up_the_stack(search, cursor, place);
}

/* Takes the rule by value, since a search may move the cached ones. */
static bool step_slowly(struct search *search, struct cursor *cursor, struct rule_place place,
                        struct rule rule)
{
    bool lacks_fp = rule.cfa_register == CPU_FP && !cursor_knows(cursor, CPU_FP);
    switch (rule.kind) {
    case RULE_TABLE:
    case RULE_INFERRED:
        if (step_lacks_link(cursor, &rule))
            return lost_link_step(search, cursor, place, &rule);
        if (lacks_fp && !search_frame_pointer(search, cursor, place, &rule))
            return false;
        if (rule.kind == RULE_INFERRED)
            return step_by_inference(search, cursor, place, &rule);
        return lacks_fp ? step_by_offsets(cursor, &rule)
                        : step_without_value(search, cursor, place, &rule);
    case RULE_ODD:
        return step_by_program(cursor, place) ||
               (!cursor->ran_off && step_without_value(search, cursor, place, &rule));
    case RULE_SIGNAL:
        return step_out_of_signal(cursor);
    default:
        return step_by_search(search, cursor, place);
    }
}

/* A runtime ends its chain of frames with a zero: in the frame pointer, or for a return address. */
static bool ends_chain(const struct cursor *cursor, const struct rule *rule)
{
    return rule->kind == RULE_NONE && cursor->chained && !cursor->registers[CPU_FP];
}

/*
 * A frame record may lie anywhere in its frame, so the caller's sp is only known to be above it.
 * The caller's own record, which the frame pointer leads to, tells how far.
 */
static void settle_stack_pointer(struct cursor *cursor, const struct rule *rule)
{
    if ((rule->kind != RULE_TABLE && rule->kind != RULE_INFERRED) || rule->cfa_register != CPU_SP)
        return;
    for (int i = 0; i < rule->saved_count; i++) {
        uint64_t sp = cursor->registers[CPU_FP] -
                      (uint64_t)((int64_t)rule->saved_offsets[i] + rule->cfa_offset);
        if (rule->saved_registers[i] == CPU_FP && sp >= cursor->registers[CPU_SP] &&
            cursor_is_near(cursor, sp))
            cursor->registers[CPU_SP] = sp;
    }
}

/* No call leads there. A runtime may have planted it, or else a wrong table made it up. */
static bool is_doubtful(struct rule_place place, const struct rule *rule)
{
    return place.returned && place.binary && rule->call == RULE_NO_CALL &&
           !binary_is_go(place.binary);
}

/* `certain` counts the frames that came before any guess or doubt. */
static enum unwind_end unwind_frames(struct search *search, struct cursor *cursor,
                                     struct unwind_result *result, size_t *certain)
{
    static const struct rule no_rule = {.kind = RULE_NONE};

    while (result->count < UNWIND_FRAMES_MAX) {
        uint64_t pc = cursor->registers[CPU_PC];
        const struct space_mapping *mapping = space_find(search->space, pc - cursor->returned);
        struct rule_place place = {.returned = cursor->returned};
        const struct rule *rule = &no_rule;

        if (!mapping && cursor->returned && !pc)
            return result->count > 1 && !search->guesses ? UNWIND_WHOLE : UNWIND_BROKEN;
        if (mapping && mapping->binary) {
            place.binary = mapping->binary;
            place.address = pc - mapping->bias;
            rule = rules_find(search->rules, place);
            if (CPU_HAS_LINK && cursor->chained)
                settle_stack_pointer(cursor, rule);
        }
        bool after_call = cursor->returned && rule->call != RULE_PLANTED, moved;
        search->guesses += after_call && !mapping; /* nothing says that it is an address at all */
        *certain += *certain == result->count && !search->guesses && !is_doubtful(place, rule);
        result->frames[result->count++] = (struct unwind_frame){
            .address = pc - after_call, .mapping = mapping, .sp = cursor->registers[CPU_SP]};
        if (rule->kind == RULE_TABLE && cursor_knows(cursor, rule->cfa_register) &&
            !step_lacks_link(cursor, rule))
            moved = step_by_offsets(cursor, rule);
        else if (rule->kind == RULE_ROOT || ends_chain(cursor, rule))
            return UNWIND_WHOLE;
        else if (mapping)
            moved = step_slowly(search, cursor, place, *rule);
        else
            moved = search_follow_frame_record(search, cursor);
        if (!moved)
            return cursor->ran_off && cursor->stack_start ? UNWIND_CUT : UNWIND_BROKEN;
        cursor->ran_off = false;
    }
    return UNWIND_BROKEN;
}

static enum truncation truncation_of(const struct unwind_input *input, const struct cursor *cursor,
                                     const struct unwind_result *result)
{
    bool running = (input->known_registers & CPU_PRESERVED) == CPU_PRESERVED;
    size_t size = input->stack_bytes;

    if (result->end == UNWIND_WHOLE || !result->count)
        return TRUNCATION_UNKNOWN;
    if (result->count == UNWIND_FRAMES_MAX)
        return TRUNCATION_FRAME_LIMIT;
    if (result->end == UNWIND_BROKEN)
        return cursor->stack_start ? TRUNCATION_NO_CALLER : TRUNCATION_OTHER_STACK;
    if (size >= (running ? WIRE_SAMPLE_STACK_MAX : WIRE_STACK_MAX))
        return TRUNCATION_TOO_DEEP;
    bool ended_early =
        !size || (size % COPY_UNIT_BYTES && (cursor->stack_start + size) % PAGE_BYTES == 0);
    return ended_early ? TRUNCATION_UNREADABLE : TRUNCATION_SHORT_COPY;
}

void unwind_stack(struct unwinder *unwinder, struct space *space, const struct unwind_input *input,
                  struct unwind_result *result)
{
    struct search search = {
        .rules = &unwinder->rules, .call_sites = &unwinder->call_sites, .space = space};
    struct cursor cursor = {
        .known = input->known_registers, .stack = input->stack, .stack_bytes = input->stack_bytes};
    size_t certain = 0;

    memcpy(cursor.registers, input->registers, sizeof cursor.registers);
    cursor.stack_start = cursor.registers[CPU_SP];
    result->count = 0;
    result->end = cursor_knows(&cursor, CPU_PC) && cursor_knows(&cursor, CPU_SP)
                      ? unwind_frames(&search, &cursor, result, &certain)
                      : UNWIND_BROKEN;
    result->truncation = truncation_of(input, &cursor, result);
    result->guessed = search.guesses && result->end == UNWIND_WHOLE;
    /* A guess that did not even lead to the root is most likely wrong. */
    if (result->end != UNWIND_WHOLE)
        result->count = certain;
}
