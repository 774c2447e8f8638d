/* A stack, as a report shows it. */
#include "daemon/report/where.h"

#include <string.h>

#include "daemon/base/bytes.h"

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

static bool is_in_system(const struct names *names, uint32_t path)
{
    static const char *const prefixes[] = {"libc.so", "libc-2", "libpthread", "ld-musl"};
    const struct names_function *function =
        &names->functions.items[names_path(names, path).function];

    if (names_category(names->model, function->frame) == WIRE_STATE_KERNEL)
        return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(names_text(names, function->library), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

json_t *report_where_new(const struct names *names, uint32_t path)
{
    struct bytes line = {0};
    const char *previous = NULL;
    uint32_t call = path; /* the one that the program itself made */

    for (uint32_t at = path; at && is_in_system(names, at); at = names_path(names, at).parent)
        call = at;
    if (call && names_path(names, call).parent)
        path = call;
    for (size_t i = 0; path && i < WHERE_CALLS_MAX; path = names_path(names, path).parent) {
        const char *name = names_function_name(names, names_path(names, path).function);
        /* A wrapper has the name of what it wraps, and recursion says nothing new either. */
        if (name == previous)
            continue;
        previous = name;
        bytes_append(&line, " < ", i++ ? 3 : 0);
        bytes_append(&line, name, strlen(name));
    }
    vec_push(&line, 0);
    json_t *where = json_string((const char *)line.items);
    vec_free(&line);
    return where;
}
