/* Works out a frame's layout by following its machine code. */
#include "daemon/unwind/frame_layout.h"

#include <sys/param.h>

#include "daemon/base/map.h"
#include "daemon/unwind/code_reader.h"

#define NO_CALL INT64_MIN

/* Offsets count from the stack pointer where the walk began, or from its frame pointer. */
struct path {
    uint64_t address;
    int64_t sp, fp;
    int64_t untouched;       /* the path has pushed nothing at or above this */
    int64_t shallowest_call; /* the highest sp at a call */
    bool from_fp, has_set_fp, sp_is_lost;
    uint32_t pushed, popped; /* a bit for each register that has a slot */
    int64_t pushed_at[CPU_REGISTERS], popped_from[CPU_REGISTERS];
};

/* A depth-first search that visits each instruction once. */
struct walk {
    struct code_reader code;
    struct path path;
    VEC(struct path) waiting;
    struct map visited;
};

/* The link register counts, since a function saves and restores it like the others. */
static uint32_t preserved_bit(int64_t number)
{
    return number < 0 || !(number == CPU_LINK || CPU_PRESERVED >> number & 1) ? 0 : 1u << number;
}

static void move_sp(struct path *path, int64_t distance)
{
    path->sp += distance;
    if (!path->sp_is_lost)
        path->untouched = MAX(path->untouched, path->sp);
}

static void push(struct path *path, int64_t number)
{
    move_sp(path, -CPU_WORD);
    if (preserved_bit(number) & ~path->pushed && !path->sp_is_lost) {
        path->pushed |= preserved_bit(number);
        path->pushed_at[number] = path->sp;
    }
}

static void pop(struct path *path, int64_t number)
{
    if (preserved_bit(number) && !path->sp_is_lost && path->sp >= path->untouched) {
        path->popped |= preserved_bit(number);
        path->popped_from[number] = path->sp;
    }
    path->has_set_fp &= number != CPU_FP;
    move_sp(path, CPU_WORD);
}

static void transfer(struct path *path, struct cpu_instruction instruction)
{
    for (int i = 0; i < 2 && !path->sp_is_lost; i++) {
        int8_t number = instruction.registers[i];
        int64_t slot = path->sp + instruction.offset + (int64_t)i * CPU_WORD;
        if (instruction.effect == CPU_RESTORE && number == CPU_FP)
            path->has_set_fp = false;
        uint32_t bit = preserved_bit(number);
        if (instruction.effect == CPU_SAVE && bit & ~path->pushed) {
            path->pushed |= bit;
            path->pushed_at[number] = slot;
        } else if (instruction.effect == CPU_RESTORE && bit & ~path->pushed) {
            path->popped |= bit;
            path->popped_from[number] = slot;
        } else if (instruction.effect == CPU_RESTORE && bit && path->pushed_at[number] == slot) {
            path->pushed &= ~bit;
        }
    }
    move_sp(path, instruction.value);
}

static void restore_sp(struct path *path, int64_t offset)
{
    if (!path->has_set_fp)
        *path = (struct path){.address = path->address,
                              .untouched = offset,
                              .shallowest_call = NO_CALL,
                              .from_fp = true};
    path->sp_is_lost = false;
    path->sp = path->fp;
    move_sp(path, offset - (path->has_set_fp ? 0 : path->fp));
}

static void follow_stack(struct path *path, struct cpu_instruction instruction)
{
    switch (instruction.effect) {
    case CPU_PUSH:
        push(path, instruction.value);
        break;
    case CPU_POP:
        pop(path, instruction.value);
        break;
    case CPU_SAVE:
    case CPU_RESTORE:
        transfer(path, instruction);
        break;
    case CPU_ADD_SP:
        move_sp(path, instruction.value);
        break;
    case CPU_SET_FP:
        path->has_set_fp = !path->sp_is_lost;
        path->fp = path->sp + instruction.value;
        break;
    case CPU_SP_FROM_FP:
    case CPU_LEAVE:
        restore_sp(path, instruction.value);
        if (instruction.effect == CPU_LEAVE)
            pop(path, CPU_FP);
        break;
    case CPU_CALL:
    case CPU_CALL_INDIRECT:
        path->shallowest_call = MAX(path->shallowest_call, path->sp);
        break;
    default:
        path->sp_is_lost |= instruction.effect == CPU_LOSE_SP;
    }
}

static bool leaves_function(struct cpu_instruction instruction)
{
    return instruction.effect == CPU_RETURN || instruction.effect == CPU_JUMP_OUT;
}

/* Moves past an instruction, or else to another path. False when there is none left. */
static bool advance(struct walk *walk, struct cpu_instruction instruction)
{
    struct path *path = &walk->path;
    bool goes_on = instruction.effect != CPU_STOP && instruction.effect != CPU_JUMP_INDIRECT &&
                   !leaves_function(instruction);

    if (goes_on)
        map_put(&walk->visited, path->address, 1);
    path->address += instruction.size;
    follow_stack(path, instruction);
    if (instruction.effect == CPU_BRANCH)
        vec_push(&walk->waiting, *path)->address += (uint64_t)instruction.value;
    if (instruction.effect == CPU_JUMP)
        path->address += (uint64_t)instruction.value;
    for (; !goes_on || map_get(&walk->visited, path->address); goes_on = true) {
        if (!walk->waiting.count)
            return false;
        *path = walk->waiting.items[--walk->waiting.count];
    }
    return walk->visited.count < CODE_INSTRUCTIONS_MAX;
}

static void walk_end(struct walk *walk)
{
    vec_free(&walk->waiting);
    map_free(&walk->visited);
}

/* entry_sp, the slots and base_at, where the register `base` points, all count from one place. */
static void fill_row(struct cfi_row *row, int base, int64_t base_at, int64_t entry_sp,
                     uint32_t saved, const int64_t *slots)
{
    int64_t cfa = entry_sp + CPU_CALL_PUSH_BYTES;
    *row = (struct cfi_row){
        .cfa = {.how = CFI_IS_REGISTER, .number = (uint64_t)base, .offset = cfa - base_at}};
    row->registers[CPU_PC] = (struct cfi_column){.how = CFI_AT_OFFSET, .offset = -CPU_WORD};
    for (int number = 0; number < CPU_REGISTERS; number++)
        if (saved >> number & 1)
            row->registers[number] =
                (struct cfi_column){.how = CFI_AT_OFFSET, .offset = slots[number] - cfa};
    int link = CPU_LINK;
    if (link >= 0)
        row->registers[CPU_PC] = saved >> link & 1 ? row->registers[link]
                                                   : (struct cfi_column){.how = CFI_IS_REGISTER,
                                                                         .number = (uint64_t)link};
}

/*
 * After a call that never returns the path runs into the next function, which leaves the stack as
 * it found it. A real return first frees the frame from which calls were made.
 */
static bool is_real_return(const struct path *path)
{
    return !path->sp_is_lost && path->sp >= path->untouched && path->sp > path->shallowest_call;
}

bool frame_layout_from_return(struct binary *binary, uint64_t address, bool returned,
                              struct cfi_row *row)
{
    struct walk walk = {.code.binary = binary,
                        .path = {.address = address, .shallowest_call = returned ? 0 : NO_CALL}};
    const struct path *path = &walk.path;
    struct cpu_instruction instruction;
    bool found;

    do {
        instruction = code_reader_at(&walk.code, path->address);
        found = leaves_function(instruction) && is_real_return(path);
    } while (!found && advance(&walk, instruction));
    if (found)
        fill_row(row, path->from_fp ? CPU_FP : CPU_SP, 0, path->sp, path->popped,
                 path->popped_from);
    walk_end(&walk);
    return found;
}

static uint32_t depth_of(const struct path *path)
{
    int64_t depth = path->fp - path->sp;
    return path->has_set_fp && depth > 0 && depth < INT32_MAX ? (uint32_t)depth : 0;
}

bool frame_layout_from_start(struct binary *binary, uint64_t start, uint64_t address,
                             struct cfi_row *row, struct frame_depth *depth)
{
    struct walk walk = {.code.binary = binary,
                        .path = {.address = start, .shallowest_call = NO_CALL}};
    const struct path *path = &walk.path;
    bool found;

    /* The address may lie behind a jump table. Then the first call shows the prologue's depth. */
    *depth = (struct frame_depth){0};
    while (!(found = path->address == address) &&
           advance(&walk, code_reader_at(&walk.code, path->address)))
        if (!depth->fp_above_sp && path->shallowest_call != NO_CALL)
            depth->fp_above_sp = depth_of(path);
    if (found)
        *depth = (struct frame_depth){depth_of(path), path->has_set_fp && !path->sp_is_lost};
    found = found && !path->from_fp && (path->has_set_fp || !path->sp_is_lost);
    if (found)
        fill_row(row, path->has_set_fp ? CPU_FP : CPU_SP, path->has_set_fp ? path->fp : path->sp, 0,
                 path->pushed, path->pushed_at);
    walk_end(&walk);
    return found;
}
