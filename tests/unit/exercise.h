/* Puts an ELF file that may be damaged through everything that the daemon does with one. */
#ifndef PROFD_TESTS_EXERCISE_H
#define PROFD_TESTS_EXERCISE_H

#include "daemon/cpu/cpu.h"
#include "daemon/symbolize/symbolize.h"
#include "daemon/unwind/unwind.h"
#include "tests/unit/specimen.h"

static inline void exercise_addresses(struct symbols *symbols, struct space *space, uint64_t first)
{
    static struct unwind_result stack;
    struct unwinder *unwinder = unwinder_new();
    uint64_t registers[CPU_REGISTERS], words[32];

    for (size_t i = 0; i < CPU_REGISTERS; i++)
        registers[i] = 1 << 30;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = first + i * 61;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct symbolize_result names;
        struct unwind_input input = {registers, i % 2 ? UINT32_MAX : 1u << CPU_SP | 1u << CPU_PC,
                                     (const uint8_t *)words, sizeof words};
        registers[CPU_PC] = words[i];
        unwind_stack(unwinder, space, &input, &stack);
        symbols_lookup(symbols, words[i], &names);
        if (!stack.count || !names.depth || names.depth > SYMBOLIZE_DEPTH_MAX)
            abort();
    }
    unwinder_free(unwinder);
}

/* False if the file was refused. */
static inline bool exercise_elf(const void *bytes, size_t size)
{
    struct binary_cache *cache = binary_cache_new("/nonexistent");
    struct binary *binary = binary_cache_adopt(cache, specimen_file(bytes, size));

    if (binary) {
        struct symbolizer *symbolizer = symbolizer_new(cache, NULL);
        struct symbols *symbols = symbols_open(symbolizer, binary_id(binary), NULL);
        struct space *space = space_new();
        space_add(space, &(struct space_mapping){.end = UINT64_MAX, .binary = binary});
        exercise_addresses(symbols, space, binary_entry(binary) - 256);
        space_free(space);
        symbols_close(symbols);
        symbolizer_free(symbolizer);
    }
    binary_release(binary);
    binary_cache_free(cache);
    return binary;
}

#endif
