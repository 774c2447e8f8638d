/* A stack, as a report shows it. */
#include "daemon/report/where.h"

#include <string.h>

#include "daemon/base/bytes.h"
#include "daemon/model/roles.h"
#include "daemon/model/short_name.h"

enum {
    WHERE_CALLS_MAX = 8
};

json_t *report_stack_new(const struct names *names, uint32_t path)
{
    json_t *stack = json_array();
    for (; path; path = names_path(names, path).parent)
        json_array_append_new(
            stack, json_string(names_function_name(names, names_path(names, path).function)));
    return stack;
}

struct call {
    uint32_t function;
    enum role role;
    bool is_inside; /* a library, and called from the same */
};

struct calls {
    struct call *items;
    size_t count, capacity;
};

/* Drops the outermost calls that are all in one library, unless that is the system's. */
static void drop_interpreter(struct calls *calls, const struct names_function *functions)
{
    uint32_t library = calls->count ? functions[vec_last(calls)->function].library : 0;

    while (calls->count && vec_last(calls)->role != ROLE_SYSTEM &&
           functions[vec_last(calls)->function].library == library)
        calls->count--;
}

/* From the leaf, down to what only starts the thread. */
static struct calls calls_new(const struct names *names, uint32_t path)
{
    const struct names_function *functions = names->functions.items;
    struct calls calls = {0};
    bool is_in_script = false;

    for (; path && !(calls.count && role_is_startup(names, path));
         path = names_path(names, path).parent) {
        uint32_t function = names_path(names, path).function;
        struct call *callee = calls.count ? vec_last(&calls) : NULL;
        bool is_script = names_is_script(names, function);
        /* Of an interpreter, only the call out of it is worth a place. */
        if (is_script && !is_in_script)
            drop_interpreter(&calls, functions);
        is_in_script |= is_script;
        if (is_in_script) {
            if (is_script)
                vec_push(&calls, (struct call){function, ROLE_OWN, false});
            continue;
        }
        if (callee && callee->role == ROLE_LIBRARY)
            callee->is_inside = functions[callee->function].library == functions[function].library;
        vec_push(&calls, (struct call){function, role_of(names, function), false});
    }
    return calls;
}

/*
 * Keeps the calls into the C library and into the runtime with which the stack ends, and then what
 * is neither. The insides of other libraries go only where there is no room.
 */
static void drop_plumbing(struct calls *calls)
{
    size_t system = 0, plumbing = 0, others = 0, kept = 0;

    while (system < calls->count && calls->items[system].role == ROLE_SYSTEM)
        system++;
    while (plumbing < calls->count && calls->items[plumbing].role <= ROLE_PLUMBING)
        plumbing++;
    vec_each (call, calls)
        others += call->role > ROLE_PLUMBING;
    if (!others)
        return;
    bool crowded = others + (system > 0) + (plumbing > system) > WHERE_CALLS_MAX;
    for (size_t i = 0; i < calls->count; i++) {
        struct call call = calls->items[i];
        if (i + 1 == system || i + 1 == plumbing ||
            (call.role > ROLE_PLUMBING && !(crowded && call.is_inside && kept)))
            calls->items[kept++] = call;
    }
    calls->count = kept;
}

json_t *report_where_new(const struct names *names, uint32_t path)
{
    struct calls calls = calls_new(names, path);
    struct bytes line = {0};
    const char *previous = NULL;
    size_t shown = 0;

    drop_plumbing(&calls);
    for (size_t i = 0; i < calls.count && shown < WHERE_CALLS_MAX; i++) {
        const char *name = names_function_name(names, calls.items[i].function);
        /* A wrapper has the name of what it wraps, and recursion says nothing new either. */
        if (name == previous)
            continue;
        previous = name;
        char *brief = short_name_new(name);
        bytes_append(&line, " < ", shown++ ? 3 : 0);
        bytes_append(&line, brief, strlen(brief));
        free(brief);
    }
    vec_push(&line, 0);
    json_t *where = json_string((const char *)line.items);
    vec_free(&line);
    vec_free(&calls);
    return where;
}
