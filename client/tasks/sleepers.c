/* Reads the stack of a sleeping thread, without waking it. */
#include "client/tasks/sleepers.h"

#include <errno.h>
#include <stdlib.h>

#include "client/cpu/cpu.h"
#include "client/os/machine.h"
#include "client/scripts/reader.h"
#include "client/tasks/thread_files.h"

/* The file has the call's number, its six arguments unless that is -1, then sp and pc. */
static void parse(const char *text, struct wire_stack *place)
{
    char *at;

    place->syscall = (int32_t)strtol(text, &at, 10);
    for (size_t i = 0; place->syscall >= 0 && i < sizeof cpu_argument_registers; i++) {
        uint64_t argument = strtoull(at, &at, 16);
        if (i < sizeof place->arguments / sizeof *place->arguments)
            place->arguments[i] = argument;
        if (cpu_argument_registers[i] < 0)
            continue;
        place->registers[cpu_argument_registers[i]] = argument;
        place->known_registers |= 1u << cpu_argument_registers[i];
    }
    place->registers[CPU_SP] = strtoull(at, &at, 16);
    place->registers[CPU_PC] = strtoull(at, &at, 16);
    place->known_registers |= 1u << CPU_SP | 1u << CPU_PC;
}

static void note_hidden(struct tasks *tasks, struct process *process)
{
    process->hides_registers = true;
    if (tasks->noted_hidden)
        return;
    tasks->noted_hidden = true;
    stream_warn(
        &tasks->stream, "sleeping threads of %s have no stack, since %s; run profd with sudo%s",
        process->name,
        os_kernel_setting("yama/ptrace_scope", 0) > 0 ? "Yama protects it" : "it is not dumpable",
        tasks->target.before_exec ? "" : ", or start it under `profd record`");
}

int sleepers_locate(struct tasks *tasks, struct thread *thread, struct wire_stack *place)
{
    struct process *process = thread->process;
    struct os_task_stat stat;
    char text[256];
    ssize_t length =
        process->hides_registers
            ? 0
            : thread_files_read(tasks, thread, &thread->syscall_fd, "syscall", text, sizeof text);

    if (length > 0 && *text == 'r')
        return -EBUSY;
    *place = (struct wire_stack){.state = WIRE_STATE_IDLE};
    if (length > 0)
        parse(text, place);
    if (place->registers[CPU_SP])
        return 0;
    /* Its state is there for anyone to read, even where its registers are not. */
    place->known_registers = 0;
    if (os_task_stat(process->pid, thread->tid, &stat) < 0 || os_task_has_ended(&stat))
        return -ESRCH;
    /* The files of a thread that is ending pass to root, which says nothing of the others. */
    if ((length == -EACCES || length == -EPERM) && stat.mapped_bytes)
        note_hidden(tasks, process);
    return stat.state == 'R' ? -EBUSY : 0;
}

struct ledger_stack *sleepers_copy(struct tasks *tasks, struct thread *thread,
                                   const struct wire_stack *place, struct ledger_stack *stack)
{
    if (!place->known_registers)
        return NULL;
    /* The copy ends by itself at the top of most stacks, where the mapping does. */
    ssize_t size = os_read_memory(thread->tid, place->registers[CPU_SP], tasks->scratch,
                                  tasks->sleep_stack_bytes);
    *stack = (struct ledger_stack){
        .head = *place, .bytes = tasks->scratch, .fills_copy = size == tasks->sleep_stack_bytes};
    stack->head.stack_bytes = size > 0 ? (uint32_t)size : 0;
    stack->extras.script = scripts_read_still(tasks, thread);
    stack->head.time_ns = os_now_ns();
    return stack;
}

int sleepers_probe(pid_t pid)
{
    char text[256];
    ssize_t length = os_read_file(text, sizeof text, "/proc/%d/syscall", pid);
    return length < 0 ? (int)length : 0;
}
