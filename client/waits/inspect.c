/* Works out from a sleeper's system call what it waits for. */
#include "client/waits/inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "client/cpu/cpu.h"
#include "client/scripts/locks.h"
#include "client/tasks/processes.h"
#include "client/waits/file_locks.h"
#include "client/waits/futexes.h"

/* Reading /proc/locks waits for the kernel to quieten, which no CPU clock shows. */
#define FILE_LOCKS_COST_NS (OS_MS / 2)

struct wait_call inspect_call(const struct wire_stack *place)
{
    struct wait_call call = {.number = place->known_registers ? place->syscall : -1};

    call.kind = call_of(call.number);
    for (size_t i = 0; i < sizeof call.arguments / sizeof *call.arguments; i++)
        call.arguments[i] = place->registers[cpu_argument_registers[i]];
    return call;
}

void inspect_state(const struct tasks *tasks, struct thread *thread)
{
    struct os_task_stat stat;

    thread->wait.knows_state = true;
    os_task_stat(thread->process->pid, thread->tid, &stat);
    if (stat.state == 'D' || stat.state == 'T' ||
        (stat.state == 't' && tasks->target.engine != WIRE_ENGINE_PAUSE))
        thread->wait.found.task_state = stat.state;
}

static void find_kernel_function(const struct thread *thread, struct wait_finding *found)
{
    os_read_file(found->text, sizeof found->text, "/proc/%d/wchan", thread->tid);
    if (*found->text && *found->text != '0')
        found->object = WIRE_OBJECT_KERNEL_FUNCTION;
    else
        *found->text = 0;
}

static void find_path(const struct thread *thread, uint64_t address, struct wait_finding *found)
{
    os_read_memory(thread->tid, address, found->text, sizeof found->text - 1);
    found->object = WIRE_OBJECT_FILE;
}

static pid_t outer_pid(const struct tasks *tasks, const struct process *parent, pid_t inner_pid)
{
    if (parent->inner_pid == parent->pid)
        return inner_pid;
    for (const struct process *child = tasks->processes; child; child = child->next)
        if (child->parent_pid == parent->pid && child->inner_pid == inner_pid)
            return child->pid;
    return 0;
}

/* A wait for any child has a peer only if there is just one. */
static void find_child(const struct tasks *tasks, const struct thread *thread,
                       struct wait_finding *found)
{
    const struct wait_call *call = &thread->wait.call;
    const struct process *process = thread->process;
    pid_t wanted = call->number == SYS_wait4     ? (pid_t)call->arguments[0]
                   : call->arguments[0] == P_PID ? (pid_t)call->arguments[1]
                                                 : 0;
    char text[32], *rest;

    if (wanted > 0) {
        found->peer_pid = outer_pid(tasks, process, wanted);
    } else if (process->thread_count == 1 &&
               os_read_file(text, sizeof text, "/proc/%d/task/%d/children", process->pid,
                            thread->tid) > 0) {
        pid_t first = (pid_t)strtol(text, &rest, 10);
        found->peer_pid = rest[strspn(rest, " \n")] ? 0 : first;
    }
    found->needs_peer = found->peer_pid;
}

static void find_file_lock(struct inspector *inspector, struct thread *thread,
                           enum inspect_depth depth)
{
    struct wait *wait = &thread->wait;
    uint64_t now_ns = os_now_ns(), cpu_ns = budget_clock_ns();

    if (!wait->found.object)
        descriptors_name(thread, (int)wait->call.arguments[0], &wait->found);
    wait->found.may_change = true;
    if (depth == INSPECT_THRIFTY &&
        (!budget_allows(&inspector->searches, now_ns) ||
         !descriptors_search_is_due(wait->since_ns, wait->searched_ns, now_ns)))
        return;
    wait->searched_ns = now_ns;
    file_locks_find_holder(thread->process->pid, &wait->found);
    budget_charge(&inspector->searches, now_ns, budget_clock_ns() - cpu_ns + FILE_LOCKS_COST_NS);
}

static void name_peer(const struct tasks *tasks, struct wait_finding *found)
{
    struct os_task_stat stat;

    if (!found->peer_pid || *found->peer_name || processes_find(tasks, found->peer_pid))
        return;
    if (os_task_stat(found->peer_pid, found->peer_pid, &stat) == 0)
        memcpy(found->peer_name, stat.name, sizeof found->peer_name);
    else
        found->peer_pid = 0;
}

bool inspect_is_dear(const struct wait *wait)
{
    enum call_kind kind = wait->call.kind;
    return !wait->is_hidden && (kind == CALL_UNKNOWN || kind == CALL_OTHER || kind == CALL_OPEN);
}

void inspect(struct tasks *tasks, struct inspector *inspector, struct thread *thread,
             enum inspect_depth depth)
{
    struct wait *wait = &thread->wait;
    struct wait_finding *found = &wait->found;
    char task_state = found->task_state;

    switch (wait->call.kind) {
    case CALL_FUTEX:
        if (!scripts_inspect_futex(tasks, thread, found))
            futexes_inspect(tasks, thread, found);
        break;
    case CALL_WAIT:
        find_child(tasks, thread, found);
        name_peer(tasks, found);
        break;
    case CALL_FLOCK:
    case CALL_FCNTL:
        find_file_lock(inspector, thread, depth);
        name_peer(tasks, found);
        break;
    case CALL_OPEN:
        find_path(thread, wait->call.arguments[1], found);
        break;
    case CALL_UNKNOWN:
    case CALL_OTHER:
        find_kernel_function(thread, found);
        break;
    default:
        descriptors_inspect(tasks, &inspector->descriptors, thread,
                            depth == INSPECT_THRIFTY ? &inspector->searches : NULL);
    }
    if (task_state)
        found->task_state = task_state;
    if (inspect_is_dear(wait))
        inspect_state(tasks, thread);
}
