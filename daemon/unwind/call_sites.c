/* The calls in a binary that lead to one function. */
#include "daemon/unwind/call_sites.h"

#include "daemon/binary/digest.h"
#include "daemon/binary/fde_index.h"
#include "daemon/cpu/cpu.h"

enum {
    CACHED_MAX = 1 << 14,
    CALLS_MAX = 4096,
    PIECE_BYTES = 64 << 10,
};

struct scan {
    struct binary *binary;
    const struct intern *stubs;
    struct map entries; /* an address -> whether it leads to the function, plus one */
    struct call_sites *sites;
};

static bool is_entry(struct scan *scan, uint64_t address)
{
    if (!map_get(&scan->entries, address)) {
        const char *name = binary_symbol_at(scan->binary, address);
        map_put(&scan->entries, address, 1 + (name && intern_has(scan->stubs, name)));
    }
    return map_get(&scan->entries, address) > 1;
}

static void add_entry(struct scan *scan, uint64_t address)
{
    const char *name = binary_symbol_at(scan->binary, address);

    map_put(&scan->entries, address, 2);
    if (name) {
        char *stub = memory_printf("%s@plt", name);
        intern_add(&scan->sites->stubs, stub);
        free(stub);
    }
}

/* A function that ends by jumping to an entry is one too. */
static void note_jump(struct scan *scan, uint64_t next)
{
    struct fde function;
    if (fde_index_find(binary_fde_index(scan->binary), next - 1, &function))
        add_entry(scan, function.start);
}

static void note_call(struct scan *scan, uint64_t next)
{
    if (scan->sites->returns.count < CALLS_MAX)
        vec_push(&scan->sites->returns, next);
}

static void scan_code(struct scan *scan, enum cpu_effect effect,
                      void (*note)(struct scan *scan, uint64_t next))
{
    uint8_t *piece = memory_new(PIECE_BYTES);
    uint64_t address;

    for (size_t segment = 0; binary_code_segment(scan->binary, segment, &address); segment++) {
        for (size_t size = PIECE_BYTES; size == PIECE_BYTES; address += size) {
            size = binary_read(scan->binary, address, piece, PIECE_BYTES);
            for (size_t at = 0; at < size; at += CPU_INSTRUCTION_MIN) {
                struct cpu_instruction instruction = cpu_decode(piece + at, size - at);
                uint64_t next = address + at + instruction.size;
                if (instruction.effect == effect &&
                    is_entry(scan, next + (uint64_t)instruction.value))
                    note(scan, next);
            }
        }
    }
    free(piece);
}

static bool has_stub(struct binary *binary, const struct intern *stubs)
{
    uint64_t start;

    vec_each (name, &stubs->texts)
        if (binary_symbol_named(binary, *name, &start))
            return true;
    return false;
}

static uint64_t key_of(struct binary *binary, struct code_range function)
{
    uint64_t facts[] = {binary_key(binary), binary_key(function.binary), function.start};
    return digest_of(facts, sizeof facts);
}

const struct call_sites *call_sites_find(struct map *cache, struct binary *binary,
                                         struct code_range function)
{
    bool is_own = binary_key(binary) == binary_key(function.binary);

    if (is_own && cache->count >= CACHED_MAX)
        call_sites_forget(cache);
    struct call_sites *sites = map_get_pointer(cache, key_of(binary, function));
    if (sites)
        return sites;
    sites = memory_new(sizeof *sites);
    map_put_pointer(cache, key_of(binary, function), sites);

    const struct call_sites *own = map_get_pointer(cache, key_of(function.binary, function));
    if (!own)
        return sites;
    struct scan scan = {.binary = binary, .stubs = &own->stubs, .sites = sites};
    if (is_own)
        add_entry(&scan, function.start);
    if (is_own || has_stub(binary, scan.stubs)) {
        scan_code(&scan, CPU_JUMP, note_jump);
        scan_code(&scan, CPU_CALL, note_call);
    }
    map_free(&scan.entries);
    return sites;
}

void call_sites_forget(struct map *cache)
{
    map_each (entry, cache) {
        struct call_sites *sites = entry->pointer;
        vec_free(&sites->returns);
        intern_free(&sites->stubs);
        free(sites);
    }
    map_free(cache);
}
