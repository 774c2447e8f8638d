/* aarch64: enough of the instruction set to follow the stack pointer, and the signal frame. */
#include <string.h>

#include "daemon/cpu/cpu.h"

enum {
    SIZE = 4,
    X16 = 16, /* registers as instructions number them */
    X17 = 17,
    X29 = 29,
    SP = 31,
};

#define BTI_C 0xd503245fu
#define SYSTEM_CALL 0xd4000001u

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1u << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = 1 << (count - 1);
    return (bits(word, lowest, count) ^ sign) - sign;
}

static struct cpu_instruction effect(enum cpu_effect kind, int64_t value)
{
    return (struct cpu_instruction){.effect = kind, .value = value};
}

/* The instruction counts in words from its start. */
static struct cpu_instruction relative(enum cpu_effect kind, int64_t words)
{
    return effect(kind, (words - 1) * SIZE);
}

static struct cpu_instruction flow_effect(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return relative(word >> 31 ? CPU_CALL : CPU_JUMP, signed_bits(word, 0, 26));
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return relative(CPU_BRANCH, signed_bits(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return relative(CPU_BRANCH, signed_bits(word, 5, 14));
    if ((word & 0xff000000) == 0xd4000000) /* svc, or a trap */
        return effect(word == SYSTEM_CALL ? CPU_SYSTEM_CALL : CPU_STOP, 0);
    if ((word & 0xfe9f0000) != 0xd61f0000) /* br, blr and ret, signed or not */
        return effect(CPU_NOTHING, 0);
    if (bits(word, 21, 2))
        return effect(bits(word, 21, 2) == 1 ? CPU_CALL_INDIRECT : CPU_RETURN, 0);
    /* Stubs and tail calls go through these two. */
    uint32_t target = bits(word, 5, 5);
    return effect(target == X16 || target == X17 ? CPU_JUMP_OUT : CPU_JUMP_INDIRECT, 0);
}

static int8_t place_of(uint32_t number)
{
    return (int8_t)(number >= CPU_FIRST_REGISTER && number < SP ? (int)number - CPU_FIRST_REGISTER
                                                                : -1);
}

/* `indexing` is 1 to move sp afterwards, 3 to move it first, and else it stays. */
static struct cpu_instruction transfer(uint32_t word, int64_t offset, uint32_t indexing)
{
    return (struct cpu_instruction){.effect = bits(word, 22, 1) ? CPU_RESTORE : CPU_SAVE,
                                    .value = indexing & 1 ? offset : 0,
                                    .offset = indexing == 1 ? 0 : offset,
                                    .registers = {-1, -1}};
}

/* Of the loads and stores that are based on sp. */
static struct cpu_instruction memory_effect(uint32_t word)
{
    bool is_vector = bits(word, 26, 1), is_whole = !is_vector;
    struct cpu_instruction found;

    if ((word & 0x3a000000) == 0x28000000) { /* a pair */
        int64_t size = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
        found = transfer(word, signed_bits(word, 15, 7) * size, bits(word, 23, 2));
        is_whole &= size == CPU_WORD;
        if (is_whole)
            found.registers[1] = place_of(bits(word, 10, 5));
    } else if ((word & 0x3b200000) == 0x38000000) { /* one, with a small offset in bytes */
        found = transfer(word, signed_bits(word, 12, 9), bits(word, 10, 2));
        is_whole &= bits(word, 30, 2) == 3 && !bits(word, 23, 1);
    } else if ((word & 0xff800000) == 0xf9000000) { /* one, with an offset in words */
        found = transfer(word, (int64_t)bits(word, 10, 12) * CPU_WORD, 0);
    } else {
        return effect(CPU_NOTHING, 0);
    }
    if (is_whole)
        found.registers[0] = place_of(bits(word, 0, 5));
    return found;
}

static struct cpu_instruction arithmetic_effect(uint32_t word)
{
    uint32_t to = bits(word, 0, 5), from = bits(word, 5, 5);

    if ((word & 0xbf800000) == 0x91000000) { /* add, sub or mov, with a constant */
        int64_t amount = (int64_t)bits(word, 10, 12) << (bits(word, 22, 1) ? 12 : 0);
        amount = bits(word, 30, 1) ? -amount : amount;
        if (to == SP)
            return effect(from == SP    ? CPU_ADD_SP
                          : from == X29 ? CPU_SP_FROM_FP
                                        : CPU_LOSE_SP,
                          amount);
        return effect(to == X29 && from == SP ? CPU_SET_FP : CPU_NOTHING, amount);
    }
    bool may_set_sp = (word & 0xbfe00000) == 0x8b200000 || /* add or sub, with a register */
                      (word & 0xff800000) == 0x92000000 || /* and */
                      (word & 0xffa0f800) == 0x04205000;   /* by the length of a vector */
    return effect(may_set_sp && to == SP ? CPU_LOSE_SP : CPU_NOTHING, 0);
}

static struct cpu_instruction effect_of(uint32_t word)
{
    if (word >> 16 == 0) /* udf, or padding */
        return effect(CPU_STOP, 0);
    if (bits(word, 26, 3) == 5)
        return flow_effect(word);
    if ((word & 0x0a000000) == 0x08000000)
        return bits(word, 5, 5) == SP ? memory_effect(word) : effect(CPU_NOTHING, 0);
    return arithmetic_effect(word);
}

struct cpu_instruction cpu_decode(const uint8_t *code, size_t size)
{
    struct cpu_instruction instruction = effect_of(size < SIZE ? 0 : word_at(code));

    instruction.size = SIZE;
    return instruction;
}

/* [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; [autia1716]; br x17 */
size_t cpu_read_stub(const uint8_t *code, size_t size, size_t entry_size, uint64_t address,
                     uint64_t *slot)
{
    size_t at = size >= SIZE && word_at(code) == BTI_C ? SIZE : 0;

    (void)entry_size;
    *slot = 0;
    if (size < at + 4ul * SIZE)
        return size;
    uint32_t page = word_at(code + at), load = word_at(code + at + SIZE);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return SIZE;
    int64_t pages = signed_bits(page, 5, 19) * 4 + bits(page, 29, 2);
    *slot = ((address + at) & ~0xfffull) + (uint64_t)pages * 4096 +
            (uint64_t)bits(load, 10, 12) * CPU_WORD;
    for (at += 3ul * SIZE; at + SIZE < size && effect_of(word_at(code + at)).effect == CPU_NOTHING;)
        at += SIZE;
    return at + SIZE;
}

struct cpu_instruction cpu_call_before(const uint8_t *at)
{
    struct cpu_instruction call = cpu_decode(at - SIZE, SIZE);
    return call.effect == CPU_CALL || call.effect == CPU_CALL_INDIRECT ? call
                                                                       : effect(CPU_NOTHING, 0);
}

bool cpu_marks_outermost(const uint8_t *at)
{
    /* mov x29, #0, in either form */
    for (const uint8_t *code = at - CPU_CONTEXT_BYTES; code < at; code += SIZE)
        if (word_at(code) == 0xd280001d || word_at(code) == 0xaa1f03fd)
            return true;
    return false;
}

bool cpu_is_signal_return(const uint8_t *at)
{
    /* mov x8, SYS_rt_sigreturn; svc */
    return word_at(at) == 0xd2801168 && word_at(at + SIZE) == SYSTEM_CALL;
}

/* [bti c]; stp x16, x30, [sp, -16]!; and four more, which end in the dynamic linker */
int cpu_lazy_stub_depth(const uint8_t *at)
{
    for (int back = word_at(at) == BTI_C ? -SIZE : 0; back <= 4 * SIZE; back += SIZE)
        if (word_at(at - back) == 0xa9bf7bf0)
            return back > 0 ? 2 * CPU_WORD : 0;
    return -1;
}

size_t cpu_signal_slot(int number)
{
    enum {
        X0 = 128 + 176 + 8 /* after the siginfo_t, the ucontext_t's head and the fault's address */
    };
    return X0 + (size_t)(CPU_FIRST_REGISTER + number) * CPU_WORD;
}
