/* Reads a CPython from another thread or process. */
#include "client/scripts/python/outside.h"

#include "client/scripts/python/code.h"
#include "client/scripts/symbols.h"
#include "schema/cpu.h"

enum {
    THREADS_MAX = 32768,
    THREAD_BYTES_MAX = 360,
    ATTEMPTS_MAX = 3,
};

bool python_find_outside(struct python *python, pid_t tid)
{
#define X(key, name) #name,
    static const char *const names[] = {PYTHON_SYMBOLS(X)};
#undef X

    return script_symbols_find(tid, "python", names, PYTHON_SYMBOL_COUNT, python->symbols) &&
           python->symbols[PYTHON_CODE_TYPE];
}

/* Returns the next. Before 3.12, the id that Python keeps is missing, or stale after a fork. */
static uint64_t read_thread(const struct python_layout *layout, pid_t tid, uint64_t thread_state,
                            pid_t *inner_tid)
{
    uint8_t thread[THREAD_BYTES_MAX] = {0};

    script_read(tid, thread_state, thread, layout->thread.bytes);
    *inner_tid = layout->thread.tid ? (pid_t)script_word(thread, layout->thread.tid) : 0;
    if (!layout->entry_owner) {
        pid_t glibcs = (pid_t)script_read_word(tid, script_word(thread, layout->thread.pthread) +
                                                        CPU_GLIBC_THREAD_TID);
        *inner_tid = glibcs > 0 ? glibcs : *inner_tid;
    }
    return script_word(thread, PYTHON_THREAD_NEXT);
}

pid_t python_thread_id(const struct python *python, pid_t tid, uint64_t thread_state)
{
    pid_t inner_tid;

    read_thread(&python->layout, tid, thread_state, &inner_tid);
    return inner_tid;
}

void python_each_thread(const struct python *python, pid_t tid,
                        void (*visit)(void *context, uint64_t thread_state, pid_t inner_tid),
                        void *context)
{
    const struct python_layout *layout = &python->layout;
    size_t steps = 0;

    for (uint64_t interpreter =
             script_read_word(tid, python->symbols[PYTHON_RUNTIME] + layout->runtime.interpreters);
         interpreter && steps++ < THREADS_MAX;
         interpreter = script_read_word(tid, interpreter + layout->interpreter.next)) {
        uint64_t thread = script_read_word(tid, interpreter + layout->interpreter.threads);
        while (thread && steps++ < THREADS_MAX) {
            pid_t inner_tid;
            uint64_t next = read_thread(layout, tid, thread, &inner_tid);
            visit(context, thread, inner_tid);
            thread = next;
        }
    }
}

static size_t walk_still(void *context, struct profd_frame *frames, size_t capacity)
{
    const struct python_reading *reading = context;
    struct script_workspace *workspace = SCRIPT_WORKSPACE_OF(frames, frames);

    (void)capacity;
    script_memory_begin(&workspace->python.memory, workspace->tid);
    return python_read_still(&reading->python, workspace, reading->thread_state);
}

/*
 * Trying again until the copies agree would favour long functions, so that is only for a walk that
 * led where nothing had been copied.
 */
static size_t walk_running(void *context, struct profd_frame *frames, size_t capacity)
{
    const struct python_reading *reading = context;
    const struct python_layout *layout = &reading->python.layout;
    struct script_workspace *workspace = SCRIPT_WORKSPACE_OF(frames, frames);
    struct script_snapshot *snapshot = reading->snapshot;
    struct script_plan *plan = &reading->history->plan;
    struct python_stack *before = reading->other_stack, *after = &workspace->python.stack;
    size_t agreed = 0;
    bool is_whole = false;

    (void)capacity;
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        script_snapshot_take(snapshot, plan, workspace->tid);
        bool has_before =
            python_walk(layout, &snapshot->before, reading->thread_state, false, before);
        bool has_after = python_walk(layout, &snapshot->after, reading->thread_state, false, after);
        bool has_both = has_before && has_after;
        script_snapshot_learn(snapshot, plan);
        agreed = has_both ? python_count_agreed(layout, reading->history, before, after) : 0;
        is_whole = has_both && agreed == before->count && agreed == after->count;
        if (is_whole || (has_both && !snapshot->after.miss_count))
            break;
    }
    if (is_whole && !agreed)
        return 0;
    script_memory_begin(&workspace->python.memory, workspace->tid);
    size_t count =
        python_identify(&reading->python, workspace, after->frames + after->count - agreed, agreed);
    workspace->flags = WIRE_SCRIPT_ALONE | (is_whole && count ? 0 : WIRE_SCRIPT_UNFINISHED) |
                       (count && after->is_cut ? WIRE_SCRIPT_CUT : 0);
    return count;
}

struct profd_runtime python_outside_runtime(struct python_reading *reading)
{
    return (struct profd_runtime){
        PROFD_RUNTIME_INIT, .context = reading,
        .walk = reading->history ? walk_running : walk_still, .describe = python_describe,
        .evaluator = (const void *)(uintptr_t)reading->python.symbols[PYTHON_EVALUATOR]};
}
