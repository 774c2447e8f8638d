/* Whether a call to one function can have led to another with no frame in between. */
#include "daemon/unwind/tail_calls.h"

#include "daemon/base/map.h"
#include "daemon/binary/fde_index.h"
#include "daemon/unwind/code_reader.h"

struct exploration {
    struct code_reader code;
    struct code_range target;
    VEC(uint64_t) waiting;
    struct map visited;
    enum tail_call found;
};

static bool is_in_target(const struct exploration *run, uint64_t address)
{
    return run->code.binary == run->target.binary && address - run->target.start < run->target.size;
}

static bool starts_function(struct binary *binary, uint64_t address)
{
    struct fde entry;
    return fde_index_find(binary_fde_index(binary), address, &entry) && entry.start == address;
}

static void visit(struct exploration *run, uint64_t address)
{
    struct cpu_instruction instruction = code_reader_at(&run->code, address);
    uint64_t next = address + instruction.size;

    map_put(&run->visited, address, 1);
    if (instruction.effect == CPU_JUMP || instruction.effect == CPU_BRANCH)
        vec_push(&run->waiting, next + (uint64_t)instruction.value);
    switch (instruction.effect) {
    case CPU_JUMP_OUT:
    case CPU_JUMP_INDIRECT:
        run->found = TAIL_CALL_MAYBE;
        break;
    case CPU_JUMP:
    case CPU_RETURN:
    case CPU_STOP:
        break;
    default:
        /* Running into the next function mostly means that a call never returns. */
        if (!starts_function(run->code.binary, next))
            vec_push(&run->waiting, next);
        else if (is_in_target(run, next))
            run->found = TAIL_CALL_MAYBE;
    }
}

enum tail_call tail_calls_follow(struct binary *binary, uint64_t address, struct code_range target)
{
    struct exploration run = {.code.binary = binary, .target = target, .found = TAIL_CALL_NEVER};

    vec_push(&run.waiting, address);
    while (run.waiting.count && run.found != TAIL_CALL_FOUND) {
        address = run.waiting.items[--run.waiting.count];
        if (is_in_target(&run, address))
            run.found = TAIL_CALL_FOUND;
        else if (run.visited.count == CODE_INSTRUCTIONS_MAX)
            run.found = TAIL_CALL_MAYBE;
        else if (!map_get(&run.visited, address))
            visit(&run, address);
    }
    vec_free(&run.waiting);
    map_free(&run.visited);
    return run.found;
}
