/* Finds a caller where no rule leads to one. */
#include "daemon/unwind/stack_search.h"

#include "daemon/unwind/step.h"

enum {
    GUESSES_MAX = 8,
    TRIAL_STEPS = 8,
    BLIND_SEARCH_BYTES = 1024,
    FRAME_ALIGNMENT = 2 * CPU_WORD,
};

/* How likely a word is to be the return address of a given function. */
enum fit {
    FIT_NONE,
    FIT_UNREADABLE, /* it points into generated code */
    FIT_SOME_CALL,  /* through a pointer, or to a function that made a tail call; or it is stale */
    FIT_ROOT,       /* an outermost frame makes one call, so this is not stale */
    FIT_EXACT,
};

/* The function's place has its start for an address, or 0. */
static enum fit fit_of(struct search *search, uint64_t word, struct rule_place function)
{
    const struct space_mapping *mapping = space_find(search->space, word - 1);
    if (!mapping || !mapping->binary)
        return mapping ? FIT_UNREADABLE : FIT_NONE;

    struct rule_place place = {mapping->binary, word - mapping->bias, true};
    const struct rule *rule = rules_find(search->rules, place);
    if (rule->kind == RULE_ROOT && rule->call != RULE_PLANTED)
        return FIT_ROOT;
    if (rule->call == RULE_NO_CALL) /* Go's runtime fakes calls from anywhere, to preempt */
        return binary_is_go(place.binary) ? FIT_UNREADABLE : FIT_NONE;
    if (rule->call == RULE_PLANTED && rule->kind == RULE_ROOT) /* or else a function pointer */
        return FIT_UNREADABLE;
    bool calls_it = rule->call == RULE_DIRECT_CALL && place.binary == function.binary &&
                    place.address + (uint64_t)rule->call_distance == function.address;
    return calls_it ? FIT_EXACT : FIT_SOME_CALL;
}

bool search_is_return_address(struct search *search, uint64_t address)
{
    return fit_of(search, address, (struct rule_place){0}) != FIT_NONE;
}

static struct rule_place function_of(struct rule_place place)
{
    place.address = place.binary ? rules_function_start(place) : 0;
    return place;
}

static uint64_t return_slot(const struct rule *rule, uint64_t fp)
{
    return fp + (uint64_t)((int64_t)rule->cfa_offset + rule->return_offset);
}

/* Whether the next few frames unwind from a candidate, as those from a stale one seldom do. */
static bool leads_on(struct search *search, struct cursor trial, uint64_t fp,
                     const struct rule *rule)
{
    cursor_set(&trial, CPU_FP, fp);
    for (int steps = 0; steps < TRIAL_STEPS && rule->kind == RULE_TABLE; steps++) {
        if (!step_by_offsets(&trial, rule))
            return trial.ran_off || !cursor_knows(&trial, rule->cfa_register);
        uint64_t pc = trial.registers[CPU_PC];
        if (!search_is_return_address(search, pc))
            return false;
        const struct space_mapping *mapping = space_find(search->space, pc - 1);
        if (!mapping->binary)
            break;
        rule = rules_find(search->rules,
                          (struct rule_place){mapping->binary, pc - mapping->bias, true});
    }
    return true;
}

/*
 * With alloca the frame is larger than its prologue says, and the room may hold stale frames. A
 * direct call to the function settles it; else the nearest candidate is a guess.
 */
static bool search_larger_frame(struct search *search, struct cursor *cursor,
                                struct rule_place function, const struct rule *rule, uint64_t fp)
{
    enum fit best = FIT_UNREADABLE;
    uint64_t best_fp = 0, word;

    for (fp += -fp % FRAME_ALIGNMENT;
         best != FIT_EXACT && cursor_peek(cursor, return_slot(rule, fp), &word);
         fp += FRAME_ALIGNMENT) {
        enum fit fit = fit_of(search, word, function);
        if ((fit == FIT_EXACT || (!best_fp && fit > FIT_UNREADABLE)) &&
            leads_on(search, *cursor, fp, rule)) {
            best = fit;
            best_fp = fp;
        }
    }
    if (!best_fp)
        return cursor_read(cursor, return_slot(rule, fp), &word);
    search->guesses += best != FIT_EXACT;
    cursor_set(cursor, CPU_FP, best_fp);
    return true;
}

bool search_frame_pointer(struct search *search, struct cursor *cursor, struct rule_place place,
                          const struct rule *rule)
{
    struct frame_depth depth = rules_find_depth(search->rules, place);
    uint64_t fp = cursor->registers[CPU_SP] + depth.fp_above_sp, word;

    if (!cursor_read(cursor, return_slot(rule, fp), &word))
        return false;
    if (depth.exact && search_is_return_address(search, word)) {
        cursor_set(cursor, CPU_FP, fp);
        return true;
    }
    return search_larger_frame(search, cursor, function_of(place), rule, fp);
}

static bool could_be_frame_pointer(const struct cursor *cursor, uint64_t fp, uint64_t sp)
{
    return fp >= sp && fp % CPU_WORD == 0 && cursor_is_near(cursor, fp);
}

bool search_follow_frame_record(struct search *search, struct cursor *cursor)
{
    uint64_t fp = cursor->registers[CPU_FP], link, pc;

    if (!cursor_knows(cursor, CPU_FP) ||
        !could_be_frame_pointer(cursor, fp, cursor->registers[CPU_SP]) ||
        !cursor_read(cursor, fp, &link) || !cursor_read(cursor, fp + CPU_WORD, &pc) ||
        !search_is_return_address(search, pc))
        return false;
    cursor_return(cursor, fp + 2ull * CPU_WORD, pc, 0);
    cursor_set(cursor, CPU_FP, link);
    cursor->chained = true;
    return true;
}

/* It takes the first candidate, so it may add a stale frame, but it never skips a real one. */
bool search_up_the_stack(struct search *search, struct cursor *cursor, struct rule_place place)
{
    struct rule_place function = function_of(place);
    uint64_t sp = cursor->registers[CPU_SP], word, link = 0;

    for (uint64_t slot = sp; search->guesses < GUESSES_MAX && slot - sp < BLIND_SEARCH_BYTES &&
                             cursor_peek(cursor, slot, &word);
         slot += CPU_WORD, link = word) {
        enum fit fit = fit_of(search, word, function);
        bool linked = could_be_frame_pointer(cursor, link, slot);
        if (fit == FIT_NONE || (fit == FIT_UNREADABLE && !linked))
            continue;
        search->guesses += fit < FIT_ROOT;
        cursor_return(cursor, slot + CPU_WORD, word, 0);
        if (linked && !place.binary)
            cursor_set(cursor, CPU_FP, link);
        return true;
    }
    return false;
}
