/* Names the place in a program that is to blame for a stack's memory. */
#include "daemon/report/heap_sites.h"

#include <fnmatch.h>
#include <string.h>

#include "daemon/model/roles.h"
#include "daemon/report/section.h"
#include "daemon/report/where.h"

/* What only passes a request for memory on. */
static const char *const allocators[] = {
    "?(_)?(x|z|ztry|g_|g_try_|s_)@(m|c|re)alloc?(0)?(_*)",
    "xstrdup",
    "operator new*",
    "__@(rust|rdl|rg)_*",
    "__rustc::*",
    "alloc::*",
    "?(_)Py@(Mem|Object)_?(Raw)@(M|C|Re)alloc",
};

static bool is_to_blame(const struct names *names, uint32_t function)
{
    const char *name = names_function_name(names, function);

    if (role_of(names, function) <= ROLE_PLUMBING || *name == '[')
        return false;
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (fnmatch(allocators[i], name, FNM_EXTMATCH) == 0)
            return false;
    return true;
}

static uint32_t library_of(const struct names *names, uint32_t frame)
{
    return names->functions.items[names->calls.items[names->frames[frame].first_call].function]
        .library;
}

static bool is_script(const struct store_tables *tables, uint32_t frame)
{
    return tables->origins.items[tables->frames.items[frame].origin].kind == STORE_FRAME_SCRIPT;
}

/* The library that runs the innermost script frame, or 0. */
static uint32_t interpreter_of(const struct names *names, uint32_t stack)
{
    const struct store_tables *tables = &names->model->tables;
    bool has_script = false;

    for (; stack; stack = tables->stacks.items[stack].parent) {
        uint32_t frame = tables->stacks.items[stack].frame;
        if (has_script && names_binary(names->model, frame))
            return library_of(names, frame);
        has_script |= is_script(tables, frame);
    }
    return 0;
}

struct blame {
    struct names_call call;
    uint32_t depth; /* how many calls lie between it and the leaf */
};

/* The innermost call that is neither an allocator nor a runtime; else the leaf. */
static struct blame blame_of(struct names *names, uint32_t stack)
{
    const struct store_stack_row *rows = names->model->tables.stacks.items;
    const struct names_frame *leaf = &names->frames[rows[stack].frame];
    uint32_t depth = 0, path = names_path_of(names, stack),
             interpreter = interpreter_of(names, stack);

    for (; stack; stack = rows[stack].parent) {
        const struct names_frame *frame = &names->frames[rows[stack].frame];
        bool is_runtime = interpreter && library_of(names, rows[stack].frame) == interpreter;
        for (uint32_t i = frame->depth; i--; depth++, path = names_path(names, path).parent) {
            struct names_call call = names->calls.items[frame->first_call + i];
            if (!is_runtime && is_to_blame(names, call.function) && !role_is_startup(names, path))
                return (struct blame){call, depth};
        }
    }
    return (struct blame){names->calls.items[leaf->first_call + leaf->depth - 1], 0};
}

uint64_t heap_site_key(struct names *names, uint32_t stack)
{
    return (uint64_t)blame_of(names, stack).call.line << 32 | names_path_of(names, stack);
}

json_t *heap_site_json_new(struct names *names, uint32_t stack)
{
    struct blame blame = blame_of(names, stack);
    const struct names_function *function = &names->functions.items[blame.call.function];
    uint32_t path = names_path_of(names, stack), blamed = path;

    for (uint32_t i = 0; i < blame.depth; i++)
        blamed = names_path(names, blamed).parent;
    return json_pack("{ss ss sI so so}", "function", names_text(names, function->name), "file",
                     names_text(names, function->file), "line", (json_int_t)blame.call.line,
                     "where", report_where_new(names, blamed), "stack",
                     report_stack_new(names, path));
}

char *heap_site_line_new(json_t *site)
{
    double line = report_number(site, "line");
    return line > 0 ? memory_printf("%s:%.0f", basename(report_text(site, "file")), line)
                    : memory_copy("", 0);
}
