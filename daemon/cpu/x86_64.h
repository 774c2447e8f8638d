/* x86-64's figures, for cpu.h. */
#ifndef PROFD_DAEMON_CPU_X86_64_H
#define PROFD_DAEMON_CPU_X86_64_H

enum {
    CPU_LINK = -1,
    CPU_PRESERVED = 1 << 3 | 1 << CPU_FP | 0xf << 12,
    CPU_PRESERVED_COUNT = 6,
    CPU_CALL_PUSH_BYTES = 8,
    CPU_RED_ZONE_BYTES = 128,
    CPU_INSTRUCTION_MAX = 15,
    CPU_SIGNAL_STACK_START = 16,
    CPU_SIGNAL_STACK_SIZE = 32,
};

static inline uint64_t cpu_strip_signature(uint64_t address)
{
    return address;
}

#endif
