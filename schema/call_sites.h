/* How a system call looks in machine code. A site is the address just after its instruction. */
#ifndef PROFD_SCHEMA_CALL_SITES_H
#define PROFD_SCHEMA_CALL_SITES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)

#define CALL_SITE_INSTRUCTION "\x0f\x05"
enum {
    CALL_SITE_INSTRUCTION_BYTES = 2,
    CALL_SITE_CODE_BYTES = 2 + 5 + 3,
};

/* Takes the CALL_SITE_CODE_BYTES before a site. -1 unless they load the call's number. */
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

#elif defined(__aarch64__)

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

static inline bool call_site_is_one(const uint8_t *code)
{
    return memcmp(code + CALL_SITE_CODE_BYTES - CALL_SITE_INSTRUCTION_BYTES, CALL_SITE_INSTRUCTION,
                  CALL_SITE_INSTRUCTION_BYTES) == 0;
}

#endif
