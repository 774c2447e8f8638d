/* Reads a system call's number from the code that makes it, where the sampler could not. */
#include "daemon/ingest/kernel_entries.h"

#include <sys/syscall.h>

#include "daemon/base/memory.h"
#include "daemon/binary/binary.h"
#include "daemon/cpu/cpu.h"
#include "daemon/store/record.h"
#include "schema/call_sites.h"

static const char *const call_names[] = {
#include <call_names.inc>
};

static int32_t number_at(struct space *space, uint64_t site)
{
    uint8_t code[CALL_SITE_CODE_BYTES];
    uint64_t start = site - sizeof code;
    const struct space_mapping *mapping = space_find(space, start);

    if (!mapping || !mapping->binary ||
        binary_read(mapping->binary, start - mapping->bias, code, sizeof code) != sizeof code)
        return -1;
    return call_site_is_one(code) ? call_site_number(code) : -1;
}

const char *kernel_entry_name(struct space *space, const struct wire_stack *sample)
{
    if (sample->entry == WIRE_ENTRY_FAULT)
        return STORE_LABEL_PAGE_FAULT;
    if (sample->entry != WIRE_ENTRY_CALL)
        return NULL;
    uint32_t number =
        (uint32_t)(sample->syscall >= 0 ? sample->syscall
                                        : number_at(space, sample->registers[CPU_PC]));
    return number < COUNT_OF(call_names) && call_names[number] ? call_names[number] : "[syscall]";
}
