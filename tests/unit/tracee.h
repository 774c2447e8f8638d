/* A child that is held at a breakpoint, with its registers, stack and mappings to unwind. */
#ifndef PROFD_TESTS_TRACEE_H
#define PROFD_TESTS_TRACEE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "client/cpu/cpu.h"
#include "daemon/binary/cache.h"
#include "daemon/unwind/unwind.h"
#include "schema/wire.h"
#include "tests/cpu/cpu.h"
#include "tests/unit/specimen.h"

struct tracee {
    pid_t pid, tid;
    int memory;
    struct binary_cache *cache;
    struct space *space;
    struct unwinder *unwinder;
    uint64_t registers[WIRE_REGISTERS];
    uint8_t stack[WIRE_STACK_MAX];
    struct unwind_input input;
    struct unwind_result result;
};

static void tracee_capture(struct tracee *tracee)
{
    assert_int_not_equal(cpu_registers_from_stop(tracee->tid, tracee->registers), CPU_UNREADABLE);
    ssize_t size = pread(tracee->memory, tracee->stack, sizeof tracee->stack,
                         (off_t)tracee->registers[CPU_SP]);
    assert_true(size > 0);
    tracee->input = (struct unwind_input){tracee->registers, (1u << WIRE_REGISTERS) - 1,
                                          tracee->stack, (size_t)size};
}

static void tracee_add_mapping(struct tracee *tracee, char *line)
{
    struct space_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    if (line[3] != 'x')
        return;
    uint64_t offset = strtoull(line + 5, NULL, 16), address = 0;
    char *path = strchr(line, '/');

    if (path) {
        mapping.binary = binary_cache_adopt(tracee->cache, open(strtok(path, "\n"), O_RDONLY));
    } else if (strstr(line, "[vdso]")) {
        ssize_t size =
            pread(tracee->memory, tracee->stack, mapping.end - mapping.start, (off_t)mapping.start);
        mapping.binary =
            binary_cache_adopt(tracee->cache, specimen_file(tracee->stack, (size_t)size));
    }
    assert_true(!mapping.binary || binary_address_of_mapping(mapping.binary, offset, &address));
    mapping.bias = mapping.start - address;
    assert_int_equal(space_add(tracee->space, &mapping), 0);
    binary_release(mapping.binary);
}

static int tracee_open(const struct tracee *tracee, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tracee->pid, name);
    return open(path, O_RDONLY);
}

/* Runs until any thread meets a breakpoint, and passes on the signal that the workload raises. */
static void tracee_run(struct tracee *tracee)
{
    int status = 0;
    assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
    ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    tracee->tid = tracee->pid;
    do {
        ptrace(PTRACE_CONT, tracee->tid, NULL, WSTOPSIG(status) == SIGILL ? SIGILL : 0);
        tracee->tid = waitpid(-1, &status, __WALL);
        assert_true(WIFSTOPPED(status));
    } while (status >> 8 != SIGTRAP);

    struct user_regs_struct registers;
    struct iovec place = {&registers, sizeof registers};
    ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &place);
    TEST_PC_OF(registers) += TEST_BREAKPOINT_SKIP;
    ptrace(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &place);
}

static struct tracee *tracee_start(const char *program, const char *shape)
{
    char *path = specimen_path_new(program), line[4096];
    struct tracee *tracee = memory_new(sizeof *tracee);

    if (!(tracee->pid = fork())) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(path, path, shape, NULL);
        _exit(1);
    }
    free(path);
    tracee_run(tracee);
    tracee->memory = tracee_open(tracee, "mem");
    tracee->cache = binary_cache_new("/nonexistent");
    tracee->space = space_new();
    tracee->unwinder = unwinder_new();
    FILE *maps = fdopen(tracee_open(tracee, "maps"), "r");
    while (fgets(line, sizeof line, maps))
        tracee_add_mapping(tracee, line);
    fclose(maps);
    tracee_capture(tracee);
    return tracee;
}

static void tracee_end(struct tracee *tracee)
{
    kill(tracee->pid, SIGKILL);
    for (pid_t ended = 0; ended >= 0 && ended != tracee->pid;)
        ended = waitpid(-1, NULL, __WALL);
    close(tracee->memory);
    unwinder_free(tracee->unwinder);
    space_free(tracee->space);
    binary_cache_free(tracee->cache);
    free(tracee);
}

static const struct unwind_result *tracee_unwind(struct tracee *tracee)
{
    unwind_stack(tracee->unwinder, tracee->space, &tracee->input, &tracee->result);
    return &tracee->result;
}

#endif
