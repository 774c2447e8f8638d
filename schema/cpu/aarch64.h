/* aarch64, for schema/cpu.h. A sample holds x16 to x30, then sp and the pc. */
#ifndef PROFD_SCHEMA_CPU_AARCH64_H
#define PROFD_SCHEMA_CPU_AARCH64_H

#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_CLOCK_SOURCE "arch_sys_counter"
#define CPU_GLIBC_LOADER "ld-linux-aarch64"
#define CPU_VDSO_CLOCK "__kernel_clock_gettime"

enum {
    CPU_FIRST_REGISTER = 16,
    CPU_FP = 13,
    CPU_SP = 15,
    CPU_PC = 16,
    CPU_BREAKPOINT_BYTES = 4,
    CPU_GLIBC_THREAD_TID = 0xd0,
    CPU_KNOWS_RUBY_LOCK = false,
    CPU_INSTRUCTION_MIN = 4,
};

static inline uint64_t cpu_ticks(void)
{
    uint64_t ticks;

    /* Without the barrier it may be read well before the code that precedes it has run. */
    __asm__ volatile("isb\n"
                     "mrs %0, cntvct_el0"
                     : "=r"(ticks));
    return ticks;
}

#define CALL_SITE_INSTRUCTION "\x01\x00\x00\xd4"
enum {
    CALL_SITE_INSTRUCTION_BYTES = 4,
    CALL_SITE_CODE_BYTES = 8,
};

static inline int32_t call_site_number(const uint8_t *code)
{
    uint32_t word;

    memcpy(&word, code, sizeof word);
    /* mov x8, #number */
    return (word & 0x7fe0001f) == 0x52800008 ? (int32_t)(word >> 5 & 0xffff) : -1;
}

#endif
