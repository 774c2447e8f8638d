/* The CPython in this process, as a runtime. */
#include "client/scripts/python/inside.h"

#include "client/os/seccomp.h"
#include "client/os/syscall.h"
#include "client/scripts/python/code.h"
#include "client/scripts/python/gil.h"

#define X(key, name) extern char(name)[] __attribute__((weak));
PYTHON_SYMBOLS(X)
#undef X
/* It only reads a pthread key, and takes no lock. */
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));

enum {
    CONFIRM_EVERY_WALKS = 16
};

static struct python hosts;
/* The main interpreter's, which is static data. NULL until the layout is confirmed. */
static const uint8_t *main_gil;

static void add_in_place(struct script_memory *memory, uint64_t address, uint64_t size)
{
    script_memory_add_copy(memory, (struct script_range){address, (uint32_t)size},
                           (const void *)(uintptr_t)address);
}

/* No other thread can free the state or the frames of the one that holds the GIL. */
static void add_holders_data(struct script_memory *memory, uint64_t thread_state)
{
    const struct python_layout *layout = &hosts.layout;
    const uint8_t *gil = __atomic_load_n(&main_gil, __ATOMIC_RELAXED);

    if (!gil || !thread_state || python_gil_holder(gil) != thread_state)
        return;
    add_in_place(memory, thread_state, layout->thread.bytes);
    memory->is_frozen = true;
    uint64_t chunk = script_word((const void *)(uintptr_t)thread_state, layout->thread.chunk);
    if (layout->thread.chunk && chunk)
        add_in_place(memory, chunk, script_word((const void *)(uintptr_t)chunk, PYTHON_CHUNK_SIZE));
}

/* After a walk that found real frames. */
static void confirm_layout(const struct script_workspace *workspace, uint64_t thread_state)
{
    const struct python_layout *layout = &hosts.layout;
    pid_t tid = workspace->tid;
    struct python_gil gil = python_read_gil(&hosts, tid, thread_state);
    uint64_t interpreter = script_read_word(tid, thread_state + PYTHON_THREAD_INTERPRETER);
    uint64_t chunk = script_read_word(tid, thread_state + layout->thread.chunk);
    bool is_main = !script_read_word(tid, interpreter + layout->interpreter.next);
    bool holds_leaf = workspace->python.stack.frames[0].address - chunk <
                      script_read_word(tid, chunk + PYTHON_CHUNK_SIZE);

    if (gil.holder == thread_state && is_main && (holds_leaf || !layout->thread.chunk))
        __atomic_store_n(&main_gil, (const void *)(uintptr_t)gil.address, __ATOMIC_RELAXED);
}

static size_t walk(void *python, struct profd_frame *frames, size_t capacity)
{
    struct script_workspace *workspace = SCRIPT_WORKSPACE_OF(frames, frames);
    struct script_memory *memory = &workspace->python.memory;
    uint64_t thread_state = (uintptr_t)PyGILState_GetThisThreadState();

    (void)capacity;
    script_memory_begin(memory, workspace->tid);
    add_holders_data(memory, thread_state);
    add_in_place(memory, workspace->own_stack.address, workspace->own_stack.size);
    size_t count = python_read_still(python, workspace, thread_state);
    if (count && !__atomic_load_n(&main_gil, __ATOMIC_RELAXED) &&
        ++workspace->python.unconfirmed_walks % CONFIRM_EVERY_WALKS == 1)
        confirm_layout(workspace, thread_state);
    /* In 3.10 frames lie all over the heap, and a link is never left to one that was freed. */
    for (size_t i = 0; count && !hosts.layout.thread.chunk && i < workspace->python.stack.count;
         i++)
        script_memory_know(memory, workspace->python.stack.frames[i].address);
    return count;
}

bool python_find_inside(struct profd_runtime *runtime)
{
#define X(key, name) hosts.symbols[PYTHON_##key] = (uintptr_t)(name);
    PYTHON_SYMBOLS(X)
#undef X
    if (!PyGILState_GetThisThreadState ||
        !os_seccomp_spares((const long[]){SYS_process_vm_readv}, 1) ||
        python_recognize(&hosts, (pid_t)OS_SYSCALL(SYS_gettid)))
        return false;
    *runtime =
        (struct profd_runtime){PROFD_RUNTIME_INIT, .context = &hosts, .walk = walk,
                               .describe = python_describe, .evaluator = _PyEval_EvalFrameDefault};
    return true;
}
