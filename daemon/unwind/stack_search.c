/* Finds a caller where no rule leads to one. */
#include "daemon/unwind/stack_search.h"

#include "daemon/unwind/step.h"

enum {
    GUESSES_MAX = 8,
    TRIAL_STEPS = 8,
    BLIND_SEARCH_BYTES = 1024,
    SAVED_SP_SEARCH_BYTES = 8192,
    FRAME_ALIGNMENT = 2 * CPU_WORD,
};

static enum search_fit fit_of(struct search *search, uint64_t word, struct code_range function)
{
    word = cpu_strip_signature(word);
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
    if (rule->call != RULE_DIRECT_CALL || !function.binary)
        return FIT_SOME_CALL;
    enum tail_call leads = rules_find_tail_call(
        search->rules, place.binary, place.address + (uint64_t)rule->call_distance, function);
    return leads == TAIL_CALL_FOUND   ? FIT_EXACT
           : leads == TAIL_CALL_MAYBE ? FIT_SOME_CALL
                                      : FIT_OTHER_CALL;
}

bool search_is_return_address(struct search *search, uint64_t address)
{
    return fit_of(search, address, (struct code_range){0}) != FIT_NONE;
}

static uint64_t return_slot(const struct rule *rule, uint64_t fp)
{
    return fp + (uint64_t)((int64_t)rule->cfa_offset + rule->return_offset);
}

/* Whether the next few frames unwind from a caller, as those from a stale one seldom do. */
static bool leads_on(struct search *search, struct cursor trial)
{
    for (int steps = 0; steps < TRIAL_STEPS; steps++) {
        uint64_t pc = trial.registers[CPU_PC];
        if (!search_is_return_address(search, pc))
            return false;
        const struct space_mapping *mapping = space_find(search->space, pc - 1);
        if (!mapping->binary)
            break;
        const struct rule *rule = rules_find(
            search->rules, (struct rule_place){mapping->binary, pc - mapping->bias, true});
        if (rule->kind != RULE_TABLE)
            break;
        if (!step_by_offsets(&trial, rule))
            return trial.ran_off || !cursor_knows(&trial, rule->cfa_register);
    }
    return true;
}

static bool frame_pointer_leads_on(struct search *search, struct cursor trial, uint64_t fp,
                                   const struct rule *rule)
{
    cursor_set(&trial, CPU_FP, fp);
    return step_by_offsets(&trial, rule) && leads_on(search, trial);
}

/*
 * With alloca the frame is larger than its prologue says, and the room may hold stale frames. A
 * direct call to the function settles it; else the nearest candidate is a guess.
 */
static bool search_larger_frame(struct search *search, struct cursor *cursor,
                                struct code_range function, const struct rule *rule, uint64_t fp)
{
    enum search_fit best = FIT_UNREADABLE;
    uint64_t best_fp = 0, word;

    for (fp += -fp % FRAME_ALIGNMENT;
         best != FIT_EXACT && cursor_peek(cursor, return_slot(rule, fp), &word);
         fp += FRAME_ALIGNMENT) {
        enum search_fit fit = fit_of(search, word, function);
        if ((fit == FIT_EXACT || (!best_fp && fit >= FIT_SOME_CALL)) &&
            frame_pointer_leads_on(search, *cursor, fp, rule)) {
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
    return search_larger_frame(search, cursor, rules_function_at(place), rule, fp);
}

enum search_fit search_fit_of_frame(struct search *search, struct cursor trial,
                                    struct rule_place call)
{
    struct rule rule = *rules_find(search->rules, call);
    struct code_range function = rules_function_at(call);

    if (rule.kind != RULE_TABLE && rule.kind != RULE_INFERRED)
        return FIT_NONE;
    if (rule.cfa_register == CPU_FP)
        cursor_set(&trial, CPU_FP,
                   trial.registers[CPU_SP] + rules_find_depth(search->rules, call).fp_above_sp);
    if (!step_by_offsets(&trial, &rule))
        return FIT_NONE;
    uint64_t pc = trial.registers[CPU_PC];
    enum search_fit fit = fit_of(search, pc, function);
    if (fit < FIT_SOME_CALL || !leads_on(search, trial))
        return FIT_NONE;

    const struct space_mapping *mapping = space_find(search->space, pc - 1);
    struct rule_place outer = {mapping->binary, pc - mapping->bias, true};
    rule = *rules_find(search->rules, outer);
    if (fit != FIT_SOME_CALL || rule.call != RULE_DIRECT_CALL || !function.binary)
        return fit;
    enum tail_call leads = rules_find_stub_call(
        search->rules, outer.binary, outer.address + (uint64_t)rule.call_distance, function);
    return leads == TAIL_CALL_FOUND ? FIT_EXACT : leads == TAIL_CALL_MAYBE ? fit : FIT_NONE;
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

/* Moves a trial to the caller by the table, and says how well that one fits. */
static enum search_fit try_table(struct search *search, struct cursor *trial,
                                 struct rule_place place)
{
    uint64_t sp = trial->registers[CPU_SP];
    if (!step_by_program(trial, place) || trial->registers[CPU_SP] < sp + CPU_CALL_PUSH_BYTES)
        return FIT_NONE;
    trial->red_zone = NULL;
    enum search_fit fit = fit_of(search, trial->registers[CPU_PC], rules_function_at(place));
    return fit >= FIT_SOME_CALL && leads_on(search, *trial) ? fit : FIT_NONE;
}

bool search_left_over_registers(struct search *search, struct cursor *cursor,
                                struct rule_place place)
{
    struct cursor trial = *cursor;
    trial.known |= trial.left_over & ~CPU_PRESERVED;
    if (trial.known == cursor->known || !try_table(search, &trial, place))
        return false;
    *cursor = trial;
    return true;
}

/* Two candidates that disagree mean that one is left from an earlier call, and either may be. */
bool search_saved_stack_pointer(struct search *search, struct cursor *cursor,
                                struct rule_place place, const struct rule *rule)
{
    uint64_t sp = cursor->registers[CPU_SP], end = sp + SAVED_SP_SEARCH_BYTES, word;
    enum search_fit best = FIT_NONE;
    struct cursor caller;

    for (uint64_t slot = sp; slot < end && cursor_peek(cursor, slot, &word); slot += CPU_WORD) {
        if (word - slot > SAVED_SP_SEARCH_BYTES)
            continue;
        struct cursor trial = *cursor;
        trial.red_zone = &word;
        if (rule->kind == RULE_TABLE)
            cursor_set(&trial, rule->cfa_register, word);
        enum search_fit fit = try_table(search, &trial, place);
        if (fit && fit == best && trial.registers[CPU_SP] != end)
            return false;
        if (fit > best) {
            best = fit;
            caller = trial;
            end = trial.registers[CPU_SP];
        }
    }
    if (!best)
        return false;
    search->guesses += best != FIT_EXACT;
    *cursor = caller;
    return true;
}

/*
 * It takes the first candidate, so it may add a stale frame. It never skips a real one: past the
 * return address of another function, only a call that leads to this one will do.
 */
bool search_up_the_stack(struct search *search, struct cursor *cursor, struct rule_place place)
{
    struct code_range function = rules_function_at(place);
    uint64_t sp = cursor->registers[CPU_SP], word, link = 0;
    enum search_fit least = FIT_UNREADABLE;

    /* Where a function saves its own return address, the place says nothing of its frame's size. */
    if (CPU_HAS_LINK)
        return false;
    for (uint64_t slot = sp; search->guesses < GUESSES_MAX && slot - sp < BLIND_SEARCH_BYTES &&
                             cursor_peek(cursor, slot, &word);
         slot += CPU_WORD, link = word) {
        enum search_fit fit = fit_of(search, word, function);
        bool linked = could_be_frame_pointer(cursor, link, slot);
        if (fit == FIT_OTHER_CALL)
            least = FIT_EXACT;
        if (fit < least || (fit == FIT_UNREADABLE && !linked))
            continue;
        search->guesses += fit < FIT_ROOT;
        cursor_return(cursor, slot + CPU_WORD, word, 0);
        if (linked && !place.binary)
            cursor_set(cursor, CPU_FP, link);
        return true;
    }
    return false;
}
