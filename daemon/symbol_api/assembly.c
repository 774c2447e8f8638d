/* Answers /asm/v1 with the instructions of a function, where the build has capstone. */
#include "daemon/symbol_api/call.h"

#ifdef PROFD_HAVE_CAPSTONE

#include <capstone.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/base/memory.h"
#include "daemon/cpu/cpu.h"
#include "daemon/cpu/machines.h"

enum {
    CODE_BYTES_MAX = 1 << 20,
    LAST_INSTRUCTION_BYTES = 15,
};

struct listing {
    struct symbols *symbols;
    uint64_t start, size;
    const struct machine_kind *machine;
    csh capstone;
    cs_insn *decoded;
};

/* The name of the function that a direct call or jump enters, or NULL. */
static const char *target_of(const struct listing *listing, struct cpu_instruction instruction,
                             uint64_t address)
{
    uint64_t target = address + instruction.size + (uint64_t)instruction.value;
    struct symbolize_result result;

    if ((instruction.effect != CPU_CALL && instruction.effect != CPU_JUMP) ||
        target - listing->start < listing->size)
        return NULL;
    symbols_lookup(listing->symbols, target, &result);
    return result.function_start == target ? result.calls[0].function : NULL;
}

/* Where capstone does not know an instruction, its length still keeps the rest in step. */
static size_t add_instruction(const struct listing *listing, json_t *rows, const uint8_t *code,
                              size_t size, size_t offset)
{
    struct cpu_instruction instruction =
        listing->machine->elf_machine == CPU_ELF_MACHINE
            ? cpu_decode(code + offset, size - offset)
            : (struct cpu_instruction){.size = listing->machine->instruction_min};
    const uint8_t *at = code + offset;
    uint64_t address = listing->start + offset;
    size_t left = size - offset;
    const char *target = target_of(listing, instruction, address);
    const cs_insn *decoded = listing->decoded;
    json_t *text;

    if (cs_disasm_iter(listing->capstone, &at, &left, &address, listing->decoded)) {
        instruction.size = decoded->size;
        text = json_sprintf("%s%s%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
                            decoded->op_str, target ? " ; " : "", target ?: "");
    } else {
        text = json_string("(unknown)");
    }
    json_array_append_new(rows, json_pack("[Io]", (json_int_t)offset, text));
    return instruction.size;
}

static bool write_listing(struct symbol_call *call, struct binary *binary, struct listing *listing)
{
    size_t wanted = MIN(listing->size, CODE_BYTES_MAX), offset = 0;
    uint8_t *code = memory_new(wanted + LAST_INSTRUCTION_BYTES);
    size_t size = binary_read(binary, listing->start, code, wanted + LAST_INSTRUCTION_BYTES);

    listing->machine = machines_find(binary_machine(binary));
    if (!size || cs_open((cs_arch)listing->machine->capstone_architecture,
                         (cs_mode)listing->machine->capstone_mode, &listing->capstone)) {
        error_format(&call->error, "the binary has no code at 0x%" PRIx64, listing->start);
        free(code);
        return false;
    }
    json_t *rows = json_array();
    listing->decoded = cs_malloc(listing->capstone);
    while (offset < MIN(size, wanted))
        offset += add_instruction(listing, rows, code, size, offset);
    cs_free(listing->decoded, 1);
    cs_close(&listing->capstone);
    free(code);
    return symbol_call_write(call, "",
                             json_pack("{so so so}", "startAddress",
                                       symbol_call_hex_new(listing->start), "size",
                                       symbol_call_hex_new(offset), "instructions", rows));
}

static void extend_to_function_end(struct listing *listing)
{
    struct symbolize_result result;
    symbols_lookup(listing->symbols, listing->start, &result);
    listing->size =
        MAX(listing->size, result.function_start + result.function_size - listing->start);
}

static bool assembly(struct symbol_call *call)
{
    const char *breakpad_id, *start, *size;
    char id[BINARY_ID_SIZE];
    struct listing listing = {0};

    if (json_unpack(call->request, "{ss ss ss}", "debugId", &breakpad_id, "startAddress", &start,
                    "size", &size) ||
        !symbol_call_parse_hex(start, &listing.start) ||
        !symbol_call_parse_hex(size, &listing.size))
        return symbol_call_malformed(
            call, "\"debugId\", and a \"startAddress\" and a \"size\" such as \"0x100\"");
    symbol_call_binary_id(breakpad_id, id);
    struct binary *binary = symbolizer_find_binary(call->symbolizer, id, NULL);
    listing.symbols = symbols_open(call->symbolizer, id, NULL);
    if (listing.symbols && json_is_true(json_object_get(call->request, "continueUntilFunctionEnd")))
        extend_to_function_end(&listing);
    bool answered = binary && listing.symbols ? write_listing(call, binary, &listing)
                                              : symbol_call_unknown(call, id);
    symbols_close(listing.symbols);
    binary_release(binary);
    return answered;
}

#else

static bool assembly(struct symbol_call *call)
{
    error_format(&call->error, "this profd was built without capstone; install it and build again");
    return false;
}

#endif

struct symbol_api_reply symbol_api_assembly(struct symbolizer *symbolizer, const char *request,
                                            size_t size)
{
    return symbol_call_run(assembly, symbolizer, request, size);
}
