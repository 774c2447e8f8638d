/* Reads the stack of a sleeping thread, without waking it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/sampler/cpu.h"
#include "client/sampler/state.h"

/* The file has the call's number, its six arguments unless that is -1, then sp and pc. */
static int parse(const char *text, struct sleeper *sleeper)
{
    char *at;

    if (*text == 'r')
        return -EBUSY;
    *sleeper = (struct sleeper){.syscall = (int32_t)strtol(text, &at, 10)};
    for (size_t i = 0; sleeper->syscall >= 0 && i < 6; i++) {
        uint64_t argument = strtoull(at, &at, 16);
        if (i < sizeof sleeper->arguments / sizeof *sleeper->arguments)
            sleeper->arguments[i] = argument;
    }
    sleeper->sp = strtoull(at, &at, 16);
    sleeper->pc = strtoull(at, &at, 16);
    return 0;
}

int sleeper_locate(struct sampler *sampler, struct thread *thread, struct sleeper *sleeper)
{
    struct os_task_stat stat;
    char text[256];
    ssize_t length =
        threads_read(sampler, thread, &thread->syscall_fd, "syscall", text, sizeof text);

    if (length > 0) {
        int status = parse(text, sleeper);
        if (status < 0 || sleeper->sp)
            return status;
    }
    /* Its state is there for anyone to read, even where its registers are not. */
    *sleeper = (struct sleeper){0};
    if (os_task_stat(thread->process->pid, thread->tid, &stat) < 0 || stat.state == 'Z' ||
        stat.state == 'X')
        return -ESRCH;
    if ((length == -EACCES || length == -EPERM) && !sampler->noted_sleepers) {
        sampler->noted_sleepers = true;
        sampler_note(sampler, 0,
                     "Stacks of sleeping threads are missing: the process is not dumpable, or "
                     "Yama forbids reading it. Use `profd record`, or link the client library.");
    }
    return stat.state == 'R' ? -EBUSY : 0;
}

bool sleeper_send_stack(struct sampler *sampler, struct thread *thread,
                        const struct sleeper *sleeper)
{
    struct ledger_sleep *sleep = &thread->ledger.sleep;
    struct wire_stack stack = {.tid = (uint32_t)thread->tid,
                               .state = WIRE_STATE_IDLE,
                               .known_registers = 1u << CPU_SP | 1u << CPU_PC,
                               .syscall = sleeper->syscall,
                               .registers = {[CPU_SP] = sleeper->sp, [CPU_PC] = sleeper->pc}};

    if (!sleeper->sp)
        return true;
    if (!stream_reserve(&sampler->stream, STREAM_DROPPABLE, sizeof stack))
        return false;
    /* The copy ends by itself at the top of most stacks, where the mapping does. */
    ssize_t size =
        os_read_memory(thread->tid, sleeper->sp, sampler->scratch, sampler->sleep_stack_bytes);
    stack.stack_bytes = size > 0 ? (uint32_t)size : 0;
    stack.time_ns = os_now_ns();
    memcpy(stack.arguments, sleeper->arguments, sizeof stack.arguments);
    if (!stream_put_stack(&sampler->stream, &stack, sleeper->sp, sampler->scratch, NULL))
        return false;
    sampler->quality.samples_taken++;
    sleep->read_until_ns = stack.time_ns;
    sleep->copy_was_full = stack.stack_bytes == sampler->sleep_stack_bytes;
    return true;
}

int sampler_probe_sleepers(pid_t pid)
{
    char text[256];
    ssize_t length = os_read_file(text, sizeof text, "/proc/%d/syscall", pid);
    return length < 0 ? (int)length : 0;
}
