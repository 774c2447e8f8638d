/* Reads a runtime's data through the kernel, or from copies. */
#include "client/scripts/memory.h"

#include <sys/uio.h>

#include "client/cpu/cpu.h"
#include "client/os/syscall.h"

size_t script_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};
    long copied = OS_SYSCALL(SYS_process_vm_readv, tid, &here, 1, &there, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

uint64_t script_read_word(pid_t tid, uint64_t address)
{
    uint64_t word = 0;
    return script_read(tid, address, &word, sizeof word) == sizeof word ? word : 0;
}

void script_memory_begin(struct script_memory *memory, pid_t tid)
{
    memory->tid = tid;
    memory->is_frozen = false;
    memory->copy_count = memory->miss_count = memory->page_count = memory->arena_used = 0;
}

void script_memory_add_copy(struct script_memory *memory, struct script_range range,
                            const void *bytes)
{
    memory->copies[memory->copy_count++] = (struct script_copy){.range = range, .bytes = bytes};
}

void script_memory_know(struct script_memory *memory, uint64_t address)
{
    struct script_keys *known = &memory->known[address % SCRIPT_KNOWN_SETS];

    if (!script_keys_have(known, address))
        script_keys_add(known, address);
}

static bool knows_page(const struct script_memory *memory, uint64_t address)
{
    for (size_t i = 0; i < memory->page_count; i++)
        if (memory->pages[i] == address / CPU_PAGE_MIN)
            return true;
    return false;
}

void script_memory_know_page(struct script_memory *memory, uint64_t address)
{
    if (memory->is_frozen && memory->page_count < SCRIPT_PAGES_MAX && !knows_page(memory, address))
        memory->pages[memory->page_count++] = address / CPU_PAGE_MIN;
}

size_t script_memory_read(const struct script_memory *memory, uint64_t address, void *bytes,
                          size_t size)
{
    if (size > CPU_PAGE_MIN - address % CPU_PAGE_MIN || !knows_page(memory, address))
        return script_read(memory->tid, address, bytes, size);
    cpu_copy(bytes, (const void *)(uintptr_t)address, size);
    return size;
}

const uint8_t *script_memory_get(struct script_memory *memory, uint64_t address, size_t size)
{
    if (!address || address % sizeof(uint64_t))
        return NULL;
    for (size_t i = 0; i < memory->copy_count; i++) {
        struct script_copy *copy = &memory->copies[i];
        uint64_t offset = address - copy->range.address;
        if (offset < copy->range.size && size <= copy->range.size - offset) {
            copy->was_used = true;
            return copy->bytes + offset;
        }
    }
    if (memory->is_frozen && script_keys_have(&memory->known[address % SCRIPT_KNOWN_SETS], address))
        return (const uint8_t *)(uintptr_t)address;
    uint8_t *bytes = memory->arena + memory->arena_used;
    if (size > sizeof memory->arena - memory->arena_used ||
        script_read(memory->tid, address, bytes, size) != size)
        return NULL;
    memory->arena_used += size;
    if (memory->miss_count < SCRIPT_RANGES_MAX)
        memory->misses[memory->miss_count] = (struct script_range){address, (uint32_t)size};
    memory->miss_count++;
    return bytes;
}
