/* aarch64: its registers, and its system calls. */
#include "client/cpu/cpu.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#define SYSTEM_CALL 0xd4000001u

/* x16 to x30, sp and pc. */
const uint64_t cpu_perf_registers = 0x1ffffull << CPU_FIRST_REGISTER;

/* x0 to x5, which a sample does not hold. */
const int8_t cpu_argument_registers[6] = {-1, -1, -1, -1, -1, -1};

void cpu_registers_from_perf(const uint64_t *perf_registers, uint64_t registers[WIRE_REGISTERS])
{
    cpu_copy(registers, perf_registers, WIRE_REGISTERS * sizeof *registers);
}

/* A system call leaves no trace in the registers. */
uint64_t cpu_last_call_site(const uint64_t registers[WIRE_REGISTERS])
{
    (void)registers;
    return 0;
}

/*
 * The kernel gets past a breakpoint by a single step, and a step over an svc ends in a SIGTRAP that
 * kills the program. So the breakpoint lies on the instruction before, and never on any svc.
 */
uint64_t cpu_call_entry(uint64_t site)
{
    return site - CALL_SITE_INSTRUCTION_BYTES - CPU_INSTRUCTION_MIN;
}

static bool is_svc(const uint8_t *instruction)
{
    uint32_t word;

    memcpy(&word, instruction, sizeof word);
    return (word & 0xffe0001f) == SYSTEM_CALL;
}

bool cpu_may_trap_call(const uint8_t *instruction)
{
    return !is_svc(instruction - CPU_INSTRUCTION_MIN) && !is_svc(instruction + CPU_INSTRUCTION_MIN);
}

bool cpu_may_be_after_call(const uint64_t registers[WIRE_REGISTERS])
{
    (void)registers;
    return true;
}

uintptr_t cpu_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* No register tells where the thread was, and its code may not be readable from a handler. */
enum cpu_place cpu_registers_from_signal(const ucontext_t *context,
                                         uint64_t registers[WIRE_REGISTERS])
{
    for (int i = 0; i < CPU_SP; i++)
        registers[i] = context->uc_mcontext.regs[CPU_FIRST_REGISTER + i];
    registers[CPU_SP] = context->uc_mcontext.sp;
    registers[CPU_PC] = context->uc_mcontext.pc;
    return CPU_IN_USER_CODE;
}

/* The kernel has already moved the pc back if the call is to be made again. */
static enum cpu_place place_by_code(pid_t tid, uint64_t pc)
{
    uint32_t code[2] = {0};
    struct iovec here = {code, sizeof code}, there = {(void *)(pc - sizeof *code), sizeof code};

    cpu_syscall(SYS_process_vm_readv, tid, (long)&here, 1, (long)&there, 1, 0);
    if (code[1] == SYSTEM_CALL)
        return CPU_IN_WAIT;
    return code[0] == SYSTEM_CALL ? CPU_AFTER_CALL : CPU_IN_USER_CODE;
}

enum cpu_place cpu_place_of_tick(pid_t tid, enum cpu_place seen, uint64_t pc)
{
    return place_by_code(tid, pc) == CPU_AFTER_CALL ? CPU_AFTER_CALL : seen;
}

/* A call that fails with EINTR cannot be restarted: its result has replaced its first argument. */
enum cpu_place cpu_registers_from_stop(pid_t tid, uint64_t registers[WIRE_REGISTERS])
{
    struct user_regs_struct r;
    struct iovec place = {&r, sizeof r};

    /* A 32-bit thread has a shorter set. */
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place) < 0 || place.iov_len != sizeof r)
        return CPU_UNREADABLE;
    cpu_copy(registers, &r.regs[CPU_FIRST_REGISTER], CPU_SP * sizeof *registers);
    registers[CPU_SP] = r.sp;
    registers[CPU_PC] = r.pc;
    return place_by_code(tid, r.pc);
}

long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;

    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

void cpu_copy(void *to, const void *from, size_t size)
{
    uint64_t low, high;

    for (; size >= 16; size -= 16)
        __asm__ volatile("ldp %0, %1, [%2], #16\n"
                         "stp %0, %1, [%3], #16"
                         : "=&r"(low), "=&r"(high), "+r"(from), "+r"(to)
                         :
                         : "memory");
    for (; size; size--)
        __asm__ volatile("ldrb %w0, [%1], #1\n"
                         "strb %w0, [%2], #1"
                         : "=&r"(low), "+r"(from), "+r"(to)
                         :
                         : "memory");
}

/* Unwinders know a signal frame by these very words, and look the address before them up first. */
__asm__(".text\n"
        ".balign 4\n"
        "nop\n"
        ".globl cpu_return_from_signal\n"
        ".hidden cpu_return_from_signal\n"
        ".type cpu_return_from_signal, %function\n"
        "cpu_return_from_signal: mov x8, #139\n"
        "svc #0\n"
        ".size cpu_return_from_signal, . - cpu_return_from_signal");
