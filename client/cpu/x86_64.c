/* x86-64: its registers, from the kernel's orders into DWARF's, and its system calls. */
#include "client/cpu/cpu.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* The kernel's own results for a call that is to be made again. User code never sees them. */
enum {
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
};

/* A fault sets it in the saved flags, as the instruction is to run again. An interrupt does not. */
#define RESUME_FLAG (1 << 16)

enum {
    RCX = 2,
    R11 = 11,
    FIXED_FLAGS = 0x202,
    VARYING_FLAGS = 0x240cd5,
};

/* ax bx cx dx si di bp sp ip, and r8 to r15. */
const uint64_t cpu_perf_registers = 0xff01ff;

const int8_t cpu_argument_registers[6] = {5, 4, 1, 10, 8, 9};

void cpu_registers_from_perf(const uint64_t *perf_registers, uint64_t registers[WIRE_REGISTERS])
{
    static const uint8_t numbers[WIRE_REGISTERS] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < WIRE_REGISTERS; i++)
        registers[numbers[i]] = perf_registers[i];
}

/* The syscall instruction leaves the address after it in rcx, and the flags in r11. */
uint64_t cpu_last_call_site(const uint64_t registers[WIRE_REGISTERS])
{
    return (registers[R11] & ~(uint64_t)VARYING_FLAGS) == FIXED_FLAGS ? registers[RCX] : 0;
}

uint64_t cpu_call_entry(uint64_t site)
{
    return site - CALL_SITE_INSTRUCTION_BYTES;
}

bool cpu_may_trap_call(const uint8_t *instruction)
{
    (void)instruction;
    return true;
}

bool cpu_may_be_after_call(const uint64_t registers[WIRE_REGISTERS])
{
    return registers[RCX] == registers[CPU_PC];
}

uintptr_t cpu_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

enum cpu_place cpu_registers_from_signal(const ucontext_t *context,
                                         uint64_t registers[WIRE_REGISTERS])
{
    static const uint8_t places[WIRE_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const greg_t *saved = context->uc_mcontext.gregs;

    for (int i = 0; i < WIRE_REGISTERS; i++)
        registers[i] = (uint64_t)saved[places[i]];
    if (saved[REG_RCX] == saved[REG_RIP] && saved[REG_R11] == saved[REG_EFL])
        return CPU_AFTER_CALL;
    return saved[REG_EFL] & RESUME_FLAG ? CPU_AFTER_FAULT : CPU_IN_USER_CODE;
}

enum cpu_place cpu_place_of_tick(pid_t tid, enum cpu_place seen, uint64_t pc)
{
    (void)tid;
    (void)pc;
    return seen;
}

enum cpu_place cpu_registers_from_stop(pid_t tid, uint64_t registers[WIRE_REGISTERS])
{
    struct user_regs_struct r;
    struct iovec place = {&r, sizeof r};

    /* A 32-bit thread has a shorter set. */
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place) < 0 || place.iov_len != sizeof r)
        return CPU_UNREADABLE;
    const uint64_t ordered[WIRE_REGISTERS] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
                                              r.rbp, r.rsp, r.r8,  r.r9,  r.r10, r.r11,
                                              r.r12, r.r13, r.r14, r.r15, r.rip};
    cpu_copy(registers, ordered, sizeof ordered);
    if ((long)r.orig_rax < 0)
        return r.eflags & RESUME_FLAG ? CPU_AFTER_FAULT : CPU_IN_USER_CODE;
    if (-r.rax == EINTR) {
        r.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &place);
    }
    return -r.rax >= RESTART_FIRST && -r.rax <= RESTART_LAST ? CPU_IN_WAIT : CPU_AFTER_CALL;
}

long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

void cpu_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* Unwinders know a signal frame by these very bytes, and look the address before them up first. */
__asm__(".text\n"
        "nop\n"
        ".globl cpu_return_from_signal\n"
        ".hidden cpu_return_from_signal\n"
        ".type cpu_return_from_signal, @function\n"
        "cpu_return_from_signal: movq $15, %rax\n"
        "syscall\n"
        ".size cpu_return_from_signal, . - cpu_return_from_signal");
