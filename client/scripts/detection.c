/* Finds, from outside, which interpreter a process runs and which of its threads are its own. */
#include "client/scripts/detection.h"

#include "client/scripts/hash.h"
#include "client/scripts/python/outside.h"
#include "client/scripts/ruby/version.h"
#include "client/tasks/processes.h"
#include "client/tasks/threads.h"

#define LISTING_EVERY_MAX_NS OS_SECOND

enum {
    SEARCHES_MAX = 12, /* each waits twice as long as the last, from a millisecond */
    LISTING_COST_SHARE = 20,
};

static bool search_python(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct python *python = &process->scripts.python;

    if (!python_find_outside(python, tid))
        return false;
    const char *kind = python_recognize(python, tid);
    if (!kind)
        return true;
    python->layout.minor = 0;
    /* A process that ended or execed in the middle of the search would look unknown too. */
    struct python again = {0};
    if (!python_find_outside(&again, tid) || python_recognize(&again, tid) != kind ||
        !script_read_word(tid, again.symbols[PYTHON_CODE_TYPE] + PYTHON_OBJECT_TYPE))
        return false;
    if (!tasks->scripts.has_warned)
        stream_warn(&tasks->stream,
                    "%s shows no Python functions, since it is %s; use an ordinary release of "
                    "CPython 3.10 to 3.14",
                    process->name, kind);
    return tasks->scripts.has_warned = true;
}

static bool search_ruby(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct ruby *ruby = &process->scripts.ruby;

    if (!ruby_find_outside(ruby, tid))
        return false;
    bool is_known = ruby_version_is_known(ruby->version);
    if (tasks->scripts.has_warned || (is_known && tasks->target.engine == WIRE_ENGINE_TIMER))
        return true;
    stream_warn(&tasks->stream, "%s shows no Ruby methods, since %s", process->name,
                is_known ? "they are read from inside; start it with `profd record --engine timer`"
                         : "it is another version; use Ruby " RUBY_KNOWN_VERSIONS);
    return tasks->scripts.has_warned = true;
}

/* Once the interpreter is loaded, this fills in process->scripts or warns that it is unknown. */
static void detect(struct tasks *tasks, struct process *process)
{
    struct scripts_process *own = &process->scripts;
    unsigned interpreters = process->mappings.interpreters;

    if (!interpreters || own->searches == SEARCHES_MAX || tasks->settings.no_scripts ||
        process->hides_registers || os_now_ns() < own->search_due_ns)
        return;
    pid_t tid = processes_live_tid(tasks, process);
    own->search_due_ns = os_now_ns() + (OS_MS << own->searches++);
    own->salt = script_hash(own->search_due_ns, (uint64_t)process->pid);
    if ((interpreters & MAPPINGS_PYTHON && search_python(tasks, process, tid)) ||
        (interpreters & MAPPINGS_RUBY && search_ruby(tasks, process, tid)))
        own->searches = SEARCHES_MAX;
}

bool scripts_runs_python(struct tasks *tasks, struct process *process)
{
    detect(tasks, process);
    return process->scripts.python.layout.minor && !process->hides_registers;
}

struct listing {
    struct tasks *tasks;
    struct process *process;
};

/* The oldest wins: until a new thread starts, its state may bear the id of its creator. */
static void note_state(void *context, uint64_t state, pid_t inner_tid)
{
    const struct listing *listing = context;
    struct thread *thread = threads_find_inner(listing->tasks, listing->process, inner_tid);

    if (thread)
        thread->scripts.state = state;
}

uint64_t scripts_python_state(struct tasks *tasks, struct thread *thread)
{
    struct scripts_process *process = &thread->process->scripts;
    struct scripts_thread *own = &thread->scripts;
    uint64_t now_ns = os_now_ns();

    if (own->state &&
        python_thread_id(&process->python, thread->tid, own->state) == thread->inner_tid)
        return own->state;
    own->state = 0;
    if (now_ns < own->listing_due_ns || now_ns < process->listing_due_ns)
        return 0;
    uint64_t cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    python_each_thread(&process->python, thread->tid, note_state,
                       &(struct listing){tasks, thread->process});
    /* With few threads that costs next to nothing, and a new one must not be missed. */
    cpu_ns = excess(os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, OS_MS / 4);
    process->listing_due_ns = now_ns + cpu_ns * LISTING_COST_SHARE;
    /* A thread that has none is looked for less often the older it is. */
    own->listing_due_ns =
        now_ns + least(excess(now_ns, thread->start_ns) / 8, LISTING_EVERY_MAX_NS);
    return own->state;
}
