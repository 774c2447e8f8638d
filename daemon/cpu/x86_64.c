/* x86-64: enough of the instruction set to follow the stack pointer, and the signal frame. */
#include "daemon/base/encoding.h"
#include "daemon/cpu/cpu.h"

enum {
    RSP = 4, /* registers as instructions number them */
    RBP = 5,
    ESCAPED = 0x100, /* added to an opcode that follows 0F */
    VECTOR = 0x200,  /* stands for every opcode of the other maps */
};

/*
 * What follows each opcode. `.` nothing; `m` a ModRM operand; `b`, `w`, `z`, `v` an immediate of
 * 8, 16, 16 or 32, and up to 64 bits; `B`, `Z` an operand and then that immediate; `a` an address;
 * `e` three bytes; `t`, `T` as `B`, `Z` for test and as `m` otherwise; `p` it is a prefix; `x`
 * invalid.
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.xxBZe.xxxbxx"
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbbbbbzzxb...."
                                  "pxppx.tT......mm";
static const char escaped_forms[] = "mmmmx.xx..xxxm.B"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmxxmmmm"
                                    "zzzzzzzzzzzzzzzz"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmxx...mBmmm"
                                    "mmmmmmmmmxBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmx";
_Static_assert(sizeof plain_forms == 257 && sizeof escaped_forms == 257, "a form for each opcode");

struct parts {
    unsigned opcode, rex;
    bool narrow, short_address;
    unsigned extension, reg; /* ModRM's middle field, without and with its REX bit */
    int direct, base;        /* the operand is this register, or base + displacement; else -1 */
    bool from_pc;
    int64_t displacement, immediate;
};

static unsigned next_byte(struct bytes_reader *code)
{
    return (unsigned)encoding_unsigned(code, 1);
}

/* After a VEX or EVEX prefix, or an escape to a three-byte map. */
static char read_vector_opcode(struct bytes_reader *code, struct parts *parts, unsigned map)
{
    unsigned opcode = next_byte(code);
    parts->opcode = VECTOR;
    if (map == 3 || (map == 1 && escaped_forms[opcode] == 'B'))
        return 'B';
    return map == 1 && opcode == 0x77 ? '.' : 'm';
}

static char read_opcode(struct bytes_reader *code, struct parts *parts)
{
    unsigned byte;
    while (plain_forms[byte = next_byte(code)] == 'p') {
        parts->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        parts->narrow |= byte == 0x66;
        parts->short_address |= byte == 0x67;
    }
    if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) {
        unsigned map = next_byte(code) & 7;
        bytes_read(code, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        return read_vector_opcode(code, parts, byte == 0xc5 ? 1 : map);
    }
    parts->opcode = byte;
    if (byte != 0x0f)
        return plain_forms[byte];
    byte = next_byte(code);
    if (byte == 0x38 || byte == 0x3a)
        return read_vector_opcode(code, parts, byte == 0x38 ? 2 : 3);
    parts->opcode = ESCAPED + byte;
    return escaped_forms[byte];
}

static void read_operand(struct bytes_reader *code, struct parts *parts)
{
    unsigned byte = next_byte(code), mode = byte >> 6, low = byte & 7, high = (parts->rex & 1) << 3;
    bool indexed = false;

    parts->extension = byte >> 3 & 7;
    parts->reg = parts->extension | (parts->rex & 4) << 1;
    if (mode == 3) {
        parts->direct = (int)(high | low);
        return;
    }
    parts->from_pc = mode == 0 && low == RBP;
    if (low == RSP) {
        byte = next_byte(code);
        low = byte & 7;
        indexed = (byte >> 3 & 7) != RSP || parts->rex & 2;
    }
    bool baseless = mode == 0 && low == RBP;
    if (mode || baseless)
        parts->displacement = encoding_signed(code, mode == 1 ? 1 : 4);
    if (!indexed && !baseless)
        parts->base = (int)(high | low);
}

static size_t immediate_size(char form, const struct parts *parts)
{
    size_t full = parts->narrow && !(parts->rex & 8) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return full;
    case 'v':
        return parts->rex & 8 ? 8 : full;
    case 'a':
        return parts->short_address ? 4 : 8;
    case 't':
        return parts->extension < 2 ? 1 : 0;
    case 'T':
        return parts->extension < 2 ? full : 0;
    default:
        return 0;
    }
}

static struct cpu_instruction effect(enum cpu_effect kind, int64_t value)
{
    return (struct cpu_instruction){.effect = kind, .value = value};
}

static struct cpu_instruction move_effect(int to, int from)
{
    if (to == RSP)
        return effect(from == RBP ? CPU_SP_FROM_FP : CPU_LOSE_SP, 0);
    return effect(to == RBP && from == RSP ? CPU_SET_FP : CPU_NOTHING, 0);
}

/* Of the 64-bit instructions that have an operand. */
static struct cpu_instruction arithmetic_effect(const struct parts *parts)
{
    bool onto_sp = parts->direct == RSP, into_sp = parts->reg == RSP;
    switch (parts->opcode) {
    case 0x81:
    case 0x83:
        if (!onto_sp || parts->extension == 7)
            return effect(CPU_NOTHING, 0);
        if (parts->extension == 0 || parts->extension == 5)
            return effect(CPU_ADD_SP, parts->extension ? -parts->immediate : parts->immediate);
        return effect(CPU_LOSE_SP, 0);
    case 0x89:
        return move_effect(parts->direct, (int)parts->reg);
    case 0x8b:
        return move_effect((int)parts->reg, parts->direct);
    case 0x8d:
        if (into_sp && (parts->base == RSP || parts->base == RBP))
            return effect(parts->base == RSP ? CPU_ADD_SP : CPU_SP_FROM_FP, parts->displacement);
        return effect(into_sp ? CPU_LOSE_SP : CPU_NOTHING, 0);
    case 0x01: /* add, and, sub */
    case 0x21:
    case 0x29:
        return effect(onto_sp ? CPU_LOSE_SP : CPU_NOTHING, 0);
    case 0x03:
    case 0x23:
    case 0x2b:
        return effect(into_sp ? CPU_LOSE_SP : CPU_NOTHING, 0);
    case 0x87: /* xchg */
        return effect(onto_sp || into_sp ? CPU_LOSE_SP : CPU_NOTHING, 0);
    default:
        return effect(CPU_NOTHING, 0);
    }
}

static struct cpu_instruction indirect_effect(const struct parts *parts)
{
    if (parts->extension == 2)
        return effect(CPU_CALL_INDIRECT, 0);
    if (parts->extension == 4)
        return effect(parts->from_pc ? CPU_JUMP_OUT : CPU_JUMP_INDIRECT, parts->displacement);
    if (parts->extension == 6)
        return effect(CPU_PUSH, -1);
    return effect(parts->extension < 2 ? CPU_NOTHING : CPU_STOP, 0);
}

static struct cpu_instruction effect_of(const struct parts *parts)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    switch (parts->opcode) {
    case 0x50 ... 0x5f:
        return effect(parts->opcode < 0x58 ? CPU_PUSH : CPU_POP,
                      dwarf_numbers[(parts->opcode & 7) | (parts->rex & 1) << 3]);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return effect(CPU_PUSH, -1);
    case 0x8f:
    case 0x9d:
        return effect(CPU_POP, -1);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case ESCAPED + 0x80 ... ESCAPED + 0x8f:
        return effect(CPU_BRANCH, parts->immediate);
    case 0xc2:
    case 0xc3:
        return effect(CPU_RETURN, 0);
    case 0xc9:
        return effect(CPU_LEAVE, 0);
    case 0xe8:
        return effect(CPU_CALL, parts->immediate);
    case 0xe9:
    case 0xeb:
        return effect(CPU_JUMP, parts->immediate);
    case 0xff:
        return indirect_effect(parts);
    default:
        return parts->rex & 8 ? arithmetic_effect(parts) : effect(CPU_NOTHING, 0);
    }
}

struct cpu_instruction cpu_decode(const uint8_t *code, size_t size)
{
    struct bytes_reader reader =
        encoding_reader(code, size < CPU_INSTRUCTION_MAX ? size : CPU_INSTRUCTION_MAX, 0);
    struct parts parts = {.direct = -1, .base = -1};
    char form = read_opcode(&reader, &parts);

    if (strchr("mBZtT", form))
        read_operand(&reader, &parts);
    parts.immediate = encoding_signed(&reader, immediate_size(form, &parts));
    if (reader.failed || form == 'x')
        return (struct cpu_instruction){.effect = CPU_STOP, .size = 1};
    struct cpu_instruction instruction = effect_of(&parts);
    instruction.size = (size_t)(reader.at - code);
    return instruction;
}

size_t cpu_read_stub(const uint8_t *code, size_t size, size_t entry_size, uint64_t address,
                     uint64_t *slot)
{
    size_t stub_size = entry_size == 8 ? 8 : 16;

    *slot = 0;
    for (size_t at = 0; at < stub_size && stub_size <= size;) {
        struct cpu_instruction instruction = cpu_decode(code + at, stub_size - at);
        at += instruction.size;
        if (instruction.effect == CPU_JUMP_OUT)
            *slot = address + at + (uint64_t)instruction.value;
        if (instruction.effect != CPU_NOTHING)
            break;
    }
    return stub_size;
}

struct cpu_instruction cpu_call_before(const uint8_t *at)
{
    static const uint8_t sizes[] = {5, 2, 3, 6, 4, 7}; /* the commonest first */
    for (size_t i = 0; i < sizeof sizes; i++) {
        struct cpu_instruction call = cpu_decode(at - sizes[i], sizes[i]);
        if (call.size == sizes[i] && (call.effect == CPU_CALL || call.effect == CPU_CALL_INDIRECT))
            return call;
    }
    return effect(CPU_NOTHING, 0);
}

bool cpu_marks_outermost(const uint8_t *at)
{
    enum {
        NEAR = 8
    }; /* clone pops an argument between `xor ebp, ebp` and its call */
    return memmem(at - NEAR, NEAR, "\x31\xed", 2);
}

bool cpu_is_signal_return(const uint8_t *at)
{
    /* mov rax or eax, SYS_rt_sigreturn; syscall */
    return !memcmp(at, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) ||
           !memcmp(at, "\xb8\x0f\0\0\0\x0f\x05", 7);
}

int cpu_lazy_stub_depth(const uint8_t *at)
{
    (void)at;
    return -1;
}

size_t cpu_signal_slot(int number)
{
    enum {
        FIRST = 40
    }; /* of uc_mcontext in ucontext_t */
    static const uint8_t order[CPU_REGISTERS] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
                                                 1,  2,  3,  4,  5, 6, 7,  16};
    return FIRST + (size_t)order[number] * CPU_WORD;
}
