/* What the client knows about the processor. One source file implements it for each. */
#ifndef PROFD_CPU_CPU_H
#define PROFD_CPU_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <ucontext.h>

#include "schema/wire.h"

#define CPU_ALL_REGISTERS ((1u << WIRE_REGISTERS) - 1)
#define CPU_PAGE_MIN 4096

/* For sample_regs_user: WIRE_REGISTERS bits. */
extern const uint64_t cpu_perf_registers;

/* The registers that hold a system call's arguments, and still do while it sleeps; or -1. */
extern const int8_t cpu_argument_registers[6];

void cpu_registers_from_perf(const uint64_t *perf_registers, uint64_t registers[WIRE_REGISTERS]);

/* The address after the thread's last system call, if its registers still show that; else 0. */
uint64_t cpu_last_call_site(const uint64_t registers[WIRE_REGISTERS]);

/* Where a breakpoint counts the calls that end at a site. */
uint64_t cpu_call_entry(uint64_t site);

/* Whether that breakpoint, and one at the site, are safe. It reads the instructions on each side.
 */
bool cpu_may_trap_call(const uint8_t *instruction);

/* False if the registers show that the thread is not just back from a system call. */
bool cpu_may_be_after_call(const uint64_t registers[WIRE_REGISTERS]);

/* Where a thread had got to when a signal or a stop caught it. */
enum cpu_place {
    CPU_IN_USER_CODE,
    CPU_AFTER_CALL,
    CPU_AFTER_FAULT,
    CPU_IN_WAIT, /* a stop cut a wait short, and it will be taken up again */
    CPU_UNREADABLE,
};

static inline enum wire_entry cpu_entry_of(enum cpu_place place)
{
    return place == CPU_AFTER_CALL    ? WIRE_ENTRY_CALL
           : place == CPU_AFTER_FAULT ? WIRE_ENTRY_FAULT
                                      : WIRE_ENTRY_UNKNOWN;
}

/* Both are async-signal-safe. */
uintptr_t cpu_stack_pointer(const ucontext_t *context);
enum cpu_place cpu_registers_from_signal(const ucontext_t *context,
                                         uint64_t registers[WIRE_REGISTERS]);

/* In the sampler: that place, or a better one if the thread's code shows more than a handler saw.
 */
enum cpu_place cpu_place_of_tick(pid_t tid, enum cpu_place seen, uint64_t pc);

/* Of a thread that ptrace has stopped. A wait that would now fail with EINTR is made to restart. */
enum cpu_place cpu_registers_from_stop(pid_t tid, uint64_t registers[WIRE_REGISTERS]);

/* These reach neither libc nor what a host has put in front of it, such as a sanitizer. */
long cpu_syscall(long number, long a, long b, long c, long d, long e, long f);
void cpu_copy(void *to, const void *from, size_t size);
void cpu_return_from_signal(void); /* for sa_restorer */

#endif
