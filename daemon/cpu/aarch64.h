/* aarch64's figures, for cpu.h. */
#ifndef PROFD_DAEMON_CPU_AARCH64_H
#define PROFD_DAEMON_CPU_AARCH64_H

enum {
    CPU_LINK = 30 - CPU_FIRST_REGISTER,
    CPU_PRESERVED = 0x7ff << (19 - CPU_FIRST_REGISTER), /* x19 to x29 */
    CPU_PRESERVED_COUNT = 11,
    CPU_CALL_PUSH_BYTES = 0,
    CPU_RED_ZONE_BYTES = 0,
    CPU_INSTRUCTION_MAX = 4,
    CPU_SIGNAL_STACK_START = 128 + 16, /* a siginfo_t comes first */
    CPU_SIGNAL_STACK_SIZE = 128 + 32,
};

/* Which bits hold one depends on the kernel, so the processor is asked. An old one does nothing. */
static inline uint64_t cpu_strip_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;

    __asm__("hint #7 // xpaclri" : "+r"(link));
    return link;
}

#endif
