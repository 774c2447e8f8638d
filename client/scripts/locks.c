/* Tells a wait for an interpreter's global lock from other sleeps on a futex. */
#include "client/scripts/locks.h"

#include <stdio.h>

#include "client/scripts/detection.h"
#include "client/scripts/python/gil.h"
#include "client/scripts/python/outside.h"
#include "client/tasks/threads.h"

static uint64_t awaited_gil(struct tasks *tasks, struct thread *thread, uint64_t futex,
                            pid_t *holder)
{
    const struct python *python = &thread->process->scripts.python;
    uint64_t state = scripts_python_state(tasks, thread);

    if (!state)
        return 0;
    struct python_gil gil = python_read_gil(python, thread->tid, state);
    if (futex - gil.address >= PYTHON_GIL_BYTES)
        return 0;
    *holder = gil.holder ? python_thread_id(python, thread->tid, gil.holder) : 0;
    return gil.address;
}

bool scripts_inspect_futex(struct tasks *tasks, struct thread *thread, struct wait_finding *found)
{
    struct process *process = thread->process;
    uint64_t futex = thread->wait.call.arguments[0];
    bool is_python = scripts_runs_python(tasks, process);
    pid_t inner_holder = 0;
    uint64_t lock =
        is_python ? awaited_gil(tasks, thread, futex, &inner_holder)
                  : ruby_awaited_lock(&process->scripts.ruby, thread->tid, futex, &inner_holder);

    /* By a second look, the sleeper may have left the queue. */
    if (!lock)
        return found->object == WIRE_OBJECT_INTERPRETER_LOCK;
    const struct thread *holder = threads_find_inner(tasks, process, inner_holder);
    *found = (struct wait_finding){
        .address = lock, .object = WIRE_OBJECT_INTERPRETER_LOCK, .may_change = true};
    if (holder && holder != thread) {
        found->peer_pid = process->pid;
        found->peer_tid = holder->tid;
    }
    snprintf(found->text, sizeof found->text, is_python ? "GIL" : "GVL");
    return true;
}
