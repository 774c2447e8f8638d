/* x86-64, for schema/cpu.h. A sample holds the sixteen general registers, then the pc. */
#ifndef PROFD_SCHEMA_CPU_X86_64_H
#define PROFD_SCHEMA_CPU_X86_64_H

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_CLOCK_SOURCE "tsc"
#define CPU_GLIBC_LOADER "ld-linux-x86-64"
#define CPU_VDSO_CLOCK "__vdso_clock_gettime"

enum {
    CPU_FIRST_REGISTER = 0,
    CPU_FP = 6,
    CPU_SP = 7,
    CPU_PC = 16,
    CPU_BREAKPOINT_BYTES = 8,
    CPU_GLIBC_THREAD_TID = 0x2d0,
    CPU_KNOWS_RUBY_LOCK = true,
    CPU_INSTRUCTION_MIN = 1,
};

static inline uint64_t cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

#define CALL_SITE_INSTRUCTION "\x0f\x05"
enum {
    CALL_SITE_INSTRUCTION_BYTES = 2,
    CALL_SITE_CODE_BYTES = 2 + 5 + 3,
};

static inline int32_t call_site_number(const uint8_t *code)
{
    const uint8_t *end = code + CALL_SITE_CODE_BYTES - CALL_SITE_INSTRUCTION_BYTES;

    /* One move between two other registers may come last. */
    if ((end[-3] & 0xfa) == 0x48 && end[-2] == 0x89 && end[-1] >= 0xc0 &&
        ((end[-1] & 7) || (end[-3] & 1)))
        end -= 3;
    if (end[-2] == 0x31 && end[-1] == 0xc0) /* xor %eax, %eax */
        return 0;
    /* mov $number, %eax; after a prefix it would be another register. */
    bool loads = end[-5] == 0xb8 && !end[-2] && !end[-1] && (end - 5 == code || end[-6] != 0x41);
    return loads ? end[-4] | end[-3] << 8 : -1;
}

#endif
