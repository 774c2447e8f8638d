/* The registers of x86-64, from the kernel's orders into DWARF's. */
#include "client/sampler/cpu.h"

#ifndef __x86_64__
#error "profd runs on x86-64 only"
#endif

/* ax bx cx dx si di bp sp ip, and r8 to r15. */
const uint64_t cpu_perf_registers = 0xff01ff;

void cpu_registers_from_perf(const uint64_t *perf_registers, struct wire_stack *sample)
{
    static const uint8_t numbers[WIRE_REGISTERS] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < WIRE_REGISTERS; i++)
        sample->registers[numbers[i]] = perf_registers[i];
    sample->known_registers = (1u << WIRE_REGISTERS) - 1;
}

bool cpu_registers_from_signal(const ucontext_t *context, struct wire_stack *sample)
{
    static const uint8_t places[WIRE_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const greg_t *registers = context->uc_mcontext.gregs;

    for (int i = 0; i < WIRE_REGISTERS; i++)
        sample->registers[i] = (uint64_t)registers[places[i]];
    sample->known_registers = (1u << WIRE_REGISTERS) - 1;
    /* The syscall instruction leaves the address after it in rcx. */
    return registers[REG_RCX] == registers[REG_RIP];
}
