/* For each address in a binary, a compact rule that leads to the caller. */
#include "daemon/unwind/rules.h"

#include <dwarf.h>
#include <sys/param.h>

#include "daemon/binary/digest.h"

enum {
    RULES_MAX = 1 << 17, /* then the cache starts afresh */
    ENTRY_CODE_BYTES = 96,
    PROLOGUE_BYTES = 64,
};

static uint64_t key_of(struct rule_place place)
{
    return binary_key(place.binary) + (place.address << 1 | place.returned);
}

static bool fits_slot(const struct cfi_column *column)
{
    return column->how == CFI_AT_OFFSET && column->offset == (int16_t)column->offset;
}

/* False if the row says more than a rule can hold. */
static bool compact(const struct cfi_row *row, struct rule *rule)
{
    const struct cfi_column *pc = &row->registers[CPU_PC];

    rule->returns_by_link =
        CPU_HAS_LINK && pc->how == CFI_IS_REGISTER && (int64_t)pc->number == CPU_LINK;
    if (row->cfa.how != CFI_IS_REGISTER || row->cfa.number >= CPU_REGISTERS ||
        row->cfa.offset != (int32_t)row->cfa.offset || !(fits_slot(pc) || rule->returns_by_link) ||
        row->registers[CPU_SP].how > CFI_UNDEFINED)
        return false;
    rule->cfa_register = (uint8_t)row->cfa.number;
    rule->cfa_offset = (int32_t)row->cfa.offset;
    rule->return_offset = (int16_t)pc->offset;
    rule->saved_count = 0;
    for (int number = 0; number < CPU_REGISTERS; number++) {
        const struct cfi_column *column = &row->registers[number];
        if (!(CPU_PRESERVED >> number & 1) || column->how == CFI_SAME)
            continue;
        if (!fits_slot(column))
            return false;
        rule->saved_registers[rule->saved_count] = (uint8_t)number;
        rule->saved_offsets[rule->saved_count++] = (int16_t)column->offset;
    }
    return true;
}

/* Go's tables lead on past the start of a goroutine, and past each switch to the system stack. */
static bool is_go_root(struct rule_place place)
{
    static const char *const roots[] = {"runtime.goexit",     "runtime.mstart",
                                        "runtime.rt0_go",     "runtime.mcall",
                                        "runtime.morestack",  "runtime.systemstack",
                                        "runtime.asmcgocall", "runtime.clone",
                                        "runtime.nanotime1",  "time.now"};
    const char *name = binary_symbol_at(place.binary, place.address - 1) ?: "";

    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        size_t length = strlen(roots[i]);
        if (!strncmp(name, roots[i], length) && (!name[length] || !strcmp(name + length, ".abi0")))
            return true;
    }
    return false;
}

/* Assembly often has an entry with no steps in it, though the code makes a frame. */
static bool is_hollow(struct binary *binary, const struct fde *entry)
{
    uint8_t code[PROLOGUE_BYTES];

    for (const uint8_t *step = entry->program.at; step < entry->program.end; step++)
        if (*step != DW_CFA_nop)
            return false;
    size_t size = binary_read(binary, entry->start, code, MIN(entry->size, sizeof code));
    for (size_t at = 0; at < size;) {
        struct cpu_instruction instruction = cpu_decode(code + at, size - at);
        if (instruction.effect == CPU_STOP)
            break;
        if (instruction.effect == CPU_PUSH || instruction.effect == CPU_SAVE ||
            instruction.effect == CPU_ADD_SP)
            return true;
        at += instruction.size;
    }
    return false;
}

/*
 * On entry to glibc's lazy binding, the link register lies in two words that the stub has pushed.
 * The table counts them as the caller's, up to the last instruction, which follows their pop.
 */
static void claim_stub_words(const struct fde *entry, struct rule *rule)
{
    enum {
        STUB_BYTES = 2 * CPU_WORD
    };
    struct cfi_row first;

    if (!cfi_row_at(entry, entry->start + CPU_INSTRUCTION_MIN, &first) ||
        first.registers[CPU_PC].how != CFI_AT_OFFSET || first.registers[CPU_PC].offset < 0)
        return;
    rule->cfa_offset += STUB_BYTES;
    rule->return_offset -= STUB_BYTES;
    for (int i = 0; i < rule->saved_count; i++)
        rule->saved_offsets[i] -= STUB_BYTES;
    rule->returns_by_link |= rule->cfa_offset == 0;
}

static enum rule_kind rule_from_table(struct rule_place place, const struct fde *entry,
                                      struct rule *rule)
{
    struct cfi_row row;
    struct frame_depth depth;

    if (!cfi_row_at(entry, place.address - place.returned, &row))
        return RULE_NONE;
    if (row.registers[CPU_PC].how == CFI_UNDEFINED)
        return RULE_ROOT;
    if (entry->signal_frame || !compact(&row, rule))
        return RULE_ODD;
    if (CPU_HAS_LINK)
        claim_stub_words(entry, rule);
    if (!is_hollow(place.binary, entry))
        return RULE_TABLE;
    bool found = frame_layout_from_start(place.binary, entry->start, place.address, &row, &depth) ||
                 frame_layout_from_return(place.binary, place.address, place.returned, &row);
    return found && compact(&row, rule) ? RULE_INFERRED : RULE_NONE;
}

static enum rule_kind rule_from_code(struct rule_place place, const uint8_t *code,
                                     struct rule *rule)
{
    uint64_t entry = binary_entry(place.binary), start;
    struct cfi_row row;
    struct frame_depth depth;

    if (!place.returned && cpu_lazy_stub_depth(code) >= 0) {
        *rule = (struct rule){.cfa_register = CPU_SP,
                              .cfa_offset = cpu_lazy_stub_depth(code),
                              .returns_by_link = true};
        return RULE_INFERRED;
    }
    if (frame_layout_from_return(place.binary, place.address, place.returned, &row))
        return compact(&row, rule) ? RULE_INFERRED : RULE_NONE;
    if ((entry && place.address - entry < ENTRY_CODE_BYTES) ||
        (place.returned && cpu_marks_outermost(code)))
        return RULE_ROOT;
    if (binary_symbol_start(place.binary, place.address - place.returned, &start) &&
        frame_layout_from_start(place.binary, start, place.address, &row, &depth) &&
        compact(&row, rule))
        return RULE_INFERRED;
    return RULE_NONE;
}

/* `code` points at the place's own byte. */
static enum rule_kind make_rule(struct rule_place place, const uint8_t *code, struct rule *rule)
{
    const struct fde_index *fdes = binary_fde_index(place.binary);
    struct fde entry;

    if (cpu_is_signal_return(code)) {
        rule->call = RULE_PLANTED;
        return RULE_SIGNAL;
    }
    if (place.returned) {
        struct cpu_instruction call = cpu_call_before(code);
        rule->call_distance = (int32_t)call.value;
        rule->call = call.effect == CPU_CALL            ? RULE_DIRECT_CALL
                     : call.effect == CPU_CALL_INDIRECT ? RULE_INDIRECT_CALL
                                                        : RULE_NO_CALL;
        if (binary_is_go(place.binary)) {
            if (is_go_root(place))
                return RULE_ROOT;
        } else if (!rule->call && fde_index_find(fdes, place.address, &entry) &&
                   entry.start == place.address) {
            rule->call =
                RULE_PLANTED; /* makecontext's function "returns" to the start of another */
            return RULE_ROOT;
        }
    }
    if (fde_index_find(fdes, place.address - place.returned, &entry))
        return rule_from_table(place, &entry, rule);
    return rule_from_code(place, code, rule);
}

static enum rule_kind find_rule(struct rule_place place, struct rule *rule)
{
    uint8_t context[2 * CPU_CONTEXT_BYTES] = {0}, *code = context + CPU_CONTEXT_BYTES;
    struct fde entry;

    /* Most new places are leaves in ordinary functions, whose code need not be read. */
    if (!place.returned && fde_index_find(binary_fde_index(place.binary), place.address, &entry) &&
        !entry.signal_frame)
        return rule_from_table(place, &entry, rule);
    /* The bytes before the start of a segment stay zero. */
    if (binary_read(place.binary, place.address - CPU_CONTEXT_BYTES, context, sizeof context) <=
        CPU_CONTEXT_BYTES)
        binary_read(place.binary, place.address, code, CPU_CONTEXT_BYTES);
    return make_rule(place, code, rule);
}

static const struct rule *add_rule(struct rules *rules, struct rule_place place)
{
    struct rule rule = {0};

    rule.kind = (uint8_t)find_rule(place, &rule);
    if (rules->rules.count == RULES_MAX)
        rules_free(rules);
    map_put(&rules->indices, key_of(place), rules->rules.count + 1);
    return vec_push(&rules->rules, rule);
}

const struct rule *rules_find(struct rules *rules, struct rule_place place)
{
    uint64_t index = map_get(&rules->indices, key_of(place));
    return index ? &rules->rules.items[index - 1] : add_rule(rules, place);
}

struct code_range rules_function_at(struct rule_place place)
{
    uint64_t address = place.address - place.returned, start;
    struct fde entry;

    if (place.binary && fde_index_find(binary_fde_index(place.binary), address, &entry))
        return (struct code_range){place.binary, entry.start, entry.size};
    if (place.binary && binary_symbol_start(place.binary, address, &start))
        return (struct code_range){place.binary, start, address - start + 1};
    return (struct code_range){0};
}

enum tail_call rules_find_tail_call(struct rules *rules, struct binary *binary, uint64_t address,
                                    struct code_range function)
{
    uint64_t facts[] = {binary_key(binary), address, binary == function.binary, function.start,
                        function.size};
    uint64_t key = digest_of(facts, sizeof facts);
    enum tail_call found = (enum tail_call)map_get(&rules->tail_calls, key);

    if (!found) {
        if (rules->tail_calls.count >= RULES_MAX)
            map_free(&rules->tail_calls);
        found = tail_calls_follow(binary, address, function);
        map_put(&rules->tail_calls, key, found);
    }
    return found;
}

static enum tail_call follow_stub(struct binary *binary, uint64_t stub, struct code_range function)
{
    const char *symbol = binary_symbol_at(binary, stub),
               *suffix = symbol ? strstr(symbol, "@plt") : NULL;
    char *name = suffix ? memory_copy(symbol, (size_t)(suffix - symbol)) : NULL;
    uint64_t start;
    bool found = name && binary_symbol_named(function.binary, name, &start);

    free(name);
    return found ? tail_calls_follow(function.binary, start, function) : TAIL_CALL_MAYBE;
}

enum tail_call rules_find_stub_call(struct rules *rules, struct binary *binary, uint64_t stub,
                                    struct code_range function)
{
    uint64_t facts[] = {binary_key(binary), stub, binary_key(function.binary), function.start};
    uint64_t key = digest_of(facts, sizeof facts);
    enum tail_call found = (enum tail_call)map_get(&rules->tail_calls, key);

    if (!found)
        map_put(&rules->tail_calls, key, found = follow_stub(binary, stub, function));
    return found;
}

struct frame_depth rules_find_depth(struct rules *rules, struct rule_place place)
{
    uint64_t packed = map_get(&rules->depths, key_of(place));
    if (!packed) {
        uint64_t start = rules_function_at(place).start;
        struct frame_depth depth = {0};
        struct cfi_row row;
        if (start)
            frame_layout_from_start(place.binary, start, place.address, &row, &depth);
        packed = (uint64_t)depth.fp_above_sp << 2 | (uint64_t)depth.exact << 1 | 1;
        map_put(&rules->depths, key_of(place), packed);
    }
    return (struct frame_depth){(uint32_t)(packed >> 2), packed >> 1 & 1};
}

void rules_free(struct rules *rules)
{
    vec_free(&rules->rules);
    map_free(&rules->indices);
    map_free(&rules->depths);
    map_free(&rules->tail_calls);
}
