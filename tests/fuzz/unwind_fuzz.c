/* Makes a binary whose code and unwind table are the input, and unwinds a stack that is too. */
#include <elf.h>

#include "daemon/binary/cache.h"
#include "daemon/cpu/cpu.h"
#include "daemon/unwind/unwind.h"
#include "tests/unit/specimen.h"

enum {
    BODY_BYTES = 512,
    STACK_WORDS = 64,
    STACK_START = 1 << 20,
};

/* The input, padded with zeros. */
struct recipe {
    uint16_t registers[CPU_REGISTERS], stack[STACK_WORDS];
    uint16_t program_size, described_size;
    uint32_t known_registers;
    uint8_t body[BODY_BYTES]; /* a call frame program, and also the code */
};

struct __attribute__((packed)) file {
    Elf64_Ehdr header;
    Elf64_Phdr load, table;
    uint8_t table_header[8], common[24];
    uint32_t entry_size, link, start, size;
    uint8_t body[BODY_BYTES];
};

static struct file make_file(const struct recipe *recipe)
{
    return (struct file){
        .header = {.e_ident = ELFMAG "\2\1\1",
                   .e_type = ET_DYN,
                   .e_machine = CPU_ELF_MACHINE,
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .load = {.p_type = PT_LOAD, .p_filesz = sizeof(struct file)},
        .table = {.p_type = PT_GNU_EH_FRAME,
                  .p_vaddr = offsetof(struct file, table_header),
                  .p_filesz = 8},
        .table_header = {1, 0x1b, 0xff, 0xff, 4},
        /* "zR" with 32-bit addresses; the CFA is sp + 8, and the return address lies below it. */
        .common = {20, 0, 0,    0,      0, 0, 0,    0,      1, 'z',  'R',
                   0,  1, 0x78, CPU_PC, 1, 3, 0x0c, CPU_SP, 8, 0x90, 1},
        .entry_size = 13 + recipe->program_size % BODY_BYTES,
        .link = 28,
        .start = offsetof(struct file, body),
        .size = recipe->described_size % BODY_BYTES};
}

/* A place in the code or on the stack, since any other number ends a stack at once. */
static uint64_t widen(uint16_t value)
{
    return value & 0x8000 ? STACK_START + (uint64_t)value % 1024
                          : offsetof(struct file, body) + value % 1024;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct unwind_result result;
    struct recipe recipe = {0};
    uint64_t registers[CPU_REGISTERS], stack[STACK_WORDS];

    memcpy(&recipe, data, size < sizeof recipe ? size : sizeof recipe);
    struct file file = make_file(&recipe);
    memcpy(file.body, recipe.body, BODY_BYTES);
    for (size_t i = 0; i < CPU_REGISTERS; i++)
        registers[i] = i == CPU_SP ? STACK_START : widen(recipe.registers[i]);
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = widen(recipe.stack[i]);

    struct binary_cache *cache = binary_cache_new("/nonexistent");
    struct space_mapping mapping = {
        .end = sizeof file, .binary = binary_cache_adopt(cache, specimen_file(&file, sizeof file))};
    struct unwind_input input = {registers, recipe.known_registers | 1u << CPU_SP | 1u << CPU_PC,
                                 (const uint8_t *)stack, sizeof stack};
    struct space *space = space_new();
    struct unwinder *unwinder = unwinder_new();
    space_add(space, &mapping);
    unwind_stack(unwinder, space, &input, &result);
    if (!mapping.binary || !result.count || result.frames[0].address != registers[CPU_PC])
        abort();
    unwinder_free(unwinder);
    space_free(space);
    binary_release(mapping.binary);
    binary_cache_free(cache);
    return 0;
}
