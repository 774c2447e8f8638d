/* Finds a caller where no rule leads to one. */
#include "daemon/unwind/search.h"

enum {
    GUESSES_MAX = 8,
    BLIND_SEARCH_BYTES = 1024,
    FRAME_ALIGNMENT = 2 * CPU_WORD,
};

/* How likely a word is to be the return address of a given function. */
enum fit {
    FIT_NONE,
    FIT_UNREADABLE,   /* it points into generated code */
    FIT_OTHER_CALLEE, /* it is stale, or that callee made a tail call */
    FIT_ANY_CALLEE,
    FIT_ROOT, /* an outermost frame makes one call, so this is not stale */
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
    if (rule->call != RULE_DIRECT_CALL || place.binary != function.binary || !function.address)
        return FIT_ANY_CALLEE;
    return place.address + (uint64_t)rule->call_distance == function.address ? FIT_EXACT
                                                                             : FIT_OTHER_CALLEE;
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

/* With alloca the frame is larger than its prologue says, and the room may hold stale frames. */
static bool search_larger_frame(struct search *search, struct cursor *cursor,
                                struct rule_place function, uint64_t fp, uint64_t return_distance)
{
    enum fit best = FIT_NONE;
    uint64_t best_fp = 0, word;

    for (fp += -fp % FRAME_ALIGNMENT;
         best != FIT_EXACT && cursor_peek(cursor, fp + return_distance, &word);
         fp += FRAME_ALIGNMENT) {
        enum fit fit = fit_of(search, word, function);
        if (fit == FIT_EXACT || (best == FIT_NONE && fit >= FIT_ANY_CALLEE)) {
            best = fit;
            best_fp = fp;
        }
    }
    if (best == FIT_NONE)
        return cursor_read(cursor, fp + return_distance, &word);
    search->guesses += best < FIT_ROOT;
    cursor_set(cursor, CPU_FP, best_fp);
    return true;
}

bool search_frame_pointer(struct search *search, struct cursor *cursor, struct rule_place place,
                          const struct rule *rule)
{
    struct walk_depth depth = rules_find_depth(search->rules, place);
    uint64_t return_distance = (uint64_t)((int64_t)rule->cfa_offset + rule->return_offset), word;
    uint64_t fp = cursor->registers[CPU_SP] + depth.fp_above_sp;

    if (!cursor_read(cursor, fp + return_distance, &word))
        return false;
    if (depth.exact && search_is_return_address(search, word)) {
        cursor_set(cursor, CPU_FP, fp);
        return true;
    }
    return search_larger_frame(search, cursor, function_of(place), fp, return_distance);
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
