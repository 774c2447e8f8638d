/* How a system call looks in machine code. A site is the address just after its instruction. */
#ifndef PROFD_SCHEMA_CALL_SITES_H
#define PROFD_SCHEMA_CALL_SITES_H

#include "schema/cpu.h"

static inline bool call_site_is_one(const uint8_t *code)
{
    return memcmp(code + CALL_SITE_CODE_BYTES - CALL_SITE_INSTRUCTION_BYTES, CALL_SITE_INSTRUCTION,
                  CALL_SITE_INSTRUCTION_BYTES) == 0;
}

#endif
