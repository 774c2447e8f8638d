/* Finds the caller of a sleeper whose return address is in the link register. */
#include "daemon/unwind/lost_link.h"

#include "daemon/unwind/call_sites.h"
#include "daemon/unwind/code_reader.h"

/* Of the calls that were tried. */
struct verdict {
    enum search_fit best;
    struct cursor caller;
    struct code_range function; /* in which the best one lies */
    bool has_rival;             /* another function fits as well */
};

/* A sleep anywhere else is in a fault, and could be in any function: each would cost a scan. */
static bool is_in_system_call(struct rule_place place)
{
    struct code_reader code = {.binary = place.binary};
    return code_reader_at(&code, place.address - CPU_INSTRUCTION_MIN).effect == CPU_SYSTEM_CALL;
}

static bool has_name(struct code_range function)
{
    return function.binary && binary_symbol_at(function.binary, function.start);
}

static void try_call(struct search *search, struct cursor trial, struct rule_place call,
                     struct verdict *verdict)
{
    enum search_fit fit = search_fit_of_frame(search, trial, call);

    if (fit == FIT_NONE || fit < verdict->best)
        return;
    struct code_range function = rules_function_at(call);
    if (fit > verdict->best) {
        *verdict = (struct verdict){fit, trial, function, false};
    } else if (function.binary != verdict->function.binary ||
               function.start != verdict->function.start) {
        verdict->has_rival = true;
        /* What is called from afar most likely has a name. */
        if (!has_name(verdict->function) && has_name(function))
            *verdict = (struct verdict){fit, trial, function, true};
    }
}

static void try_mapping(struct search *search, const struct cursor *cursor,
                        const struct space_mapping *mapping, struct code_range callee,
                        struct verdict *verdict)
{
    const struct call_sites *sites = call_sites_find(search->call_sites, mapping->binary, callee);

    vec_each (address, &sites->returns) {
        struct cursor trial = *cursor;
        trial.registers[CPU_PC] = *address + mapping->bias;
        if (trial.registers[CPU_PC] > mapping->start && trial.registers[CPU_PC] <= mapping->end)
            try_call(search, trial, (struct rule_place){mapping->binary, *address, true}, verdict);
    }
}

bool lost_link_step(struct search *search, struct cursor *cursor, struct rule_place place,
                    const struct rule *rule)
{
    struct code_range callee = rules_function_at(place);
    struct verdict verdict = {.best = FIT_NONE};
    struct cursor caller = *cursor;

    if (place.returned || !callee.binary || rule->cfa_register != CPU_SP ||
        !is_in_system_call(place))
        return false;
    cursor_return(&caller, cursor->registers[CPU_SP] + (uint64_t)rule->cfa_offset, 0,
                  CPU_PRESERVED);
    const struct space_mapping *own = space_find(search->space, cursor->registers[CPU_PC]);
    try_mapping(search, &caller, own, callee, &verdict);
    for (const struct space_mapping *mapping = space_find_below(search->space, UINT64_MAX);
         mapping && verdict.best != FIT_EXACT;
         mapping = mapping->start ? space_find_below(search->space, mapping->start - 1) : NULL)
        if (mapping->binary && mapping != own)
            try_mapping(search, &caller, mapping, callee, &verdict);
    if (verdict.best == FIT_NONE)
        return false;
    search->guesses += verdict.best < FIT_ROOT || verdict.has_rival;
    *cursor = verdict.caller;
    return true;
}
