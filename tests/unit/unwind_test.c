/* The unwinder, on real processes that are held at known places. */
#include "tests/unit/tracee.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/cpu/cpu.h"

/* These are in no system call, so nothing could stand in for a link register. */
#define SLEEPER (1u << CPU_SP | 1u << CPU_PC | 1u << (CPU_HAS_LINK ? CPU_LINK : CPU_PC))
#define EVERY_REGISTER UINT32_MAX

/* There is no musl for a cross build. It has signed return addresses to show instead. */
#ifdef CROSS_BUILT
#define LAST_PROGRAM "frames_signed"
#else
#define LAST_PROGRAM "frames_musl"
#endif

static const char *const programs[] = {"frames_plain",    "frames_pointers",    "frames_static",
                                       "frames_untabled", "frames_debug_frame", LAST_PROGRAM};

/* The first frames, with "?" for one that has no symbol. */
static void assert_frames(const struct unwind_result *result, const char *expected)
{
    struct bytes names = {0};
    for (size_t i = 0; i < result->count && names.count <= strlen(expected); i++) {
        const struct space_mapping *mapping = result->frames[i].mapping;
        const char *name =
            mapping && mapping->binary
                ? binary_symbol_at(mapping->binary, result->frames[i].address - mapping->bias)
                : NULL;
        bool any = names.count < strlen(expected) && expected[names.count] == '*';
        name = any ? "*" : name ?: "?";
        bytes_append(&names, name, strlen(name));
        vec_push(&names, ' ');
    }
    names.count -= names.count > 0;
    vec_push(&names, 0);
    assert_string_equal(names.items, expected);
    vec_free(&names);
}

static void check_shape(const char *program, const char *shape, uint32_t known,
                        const char *expected, enum unwind_end end)
{
    struct tracee *tracee = tracee_start(program, shape);
    tracee->input.known_registers &= known;
    assert_frames(tracee_unwind(tracee), expected);
    assert_int_equal(tracee->result.end, end);
    assert_false(tracee->result.guessed);
    tracee_end(tracee);
}

struct call {
    uint64_t sp, return_address;
};

/* The truth: a step that pushed or linked the address just after it was a call. */
static size_t track_calls(const struct tracee *tracee, uint64_t old_sp, uint64_t old_pc,
                          struct call *calls, size_t depth)
{
    uint64_t sp = tracee->registers[CPU_SP], pc = tracee->registers[CPU_PC], next;

    memcpy(&next, CPU_HAS_LINK ? (const void *)&tracee->registers[MAX(CPU_LINK, 0)] : tracee->stack,
           sizeof next);
    if (depth && calls[depth - 1].return_address == pc && calls[depth - 1].sp == sp)
        depth--;
    if (sp == old_sp - CPU_CALL_PUSH_BYTES && next - old_pc - 1 < CPU_INSTRUCTION_MAX && next != pc)
        calls[depth++] = (struct call){old_sp, next};
    return depth;
}

static bool is_at_breakpoint(const struct tracee *tracee)
{
    long code = ptrace(PTRACE_PEEKTEXT, tracee->tid, tracee->registers[CPU_PC], NULL);
    return !memcmp(&code, TEST_BREAKPOINT_CODE, sizeof TEST_BREAKPOINT_CODE - 1);
}

/* Whether each caller that it shows is true, and has the stack pointer that its call left. */
static bool agrees_with_calls(const struct unwind_result *result, const struct call *calls,
                              size_t depth, size_t outer)
{
    bool same = result->end != UNWIND_WHOLE || result->count == depth + outer;
    for (size_t i = 1; same && i <= depth && i < result->count; i++)
        same = result->frames[i].address == calls[depth - i].return_address - 1 &&
               result->frames[i].sp == calls[depth - i].sp;
    return same;
}

/* The shape is named for the function that has a breakpoint at each end. */
static void check_every_step(const char *program, const char *shape, unsigned percent_whole)
{
    struct tracee *tracee = tracee_start(program, shape);
    size_t outer = tracee_unwind(tracee)->count, depth = 0, steps = 0, whole = 0;
    struct call calls[64];

    assert_frames(&tracee->result, shape);
    while (!is_at_breakpoint(tracee)) {
        uint64_t sp = tracee->registers[CPU_SP], pc = tracee->registers[CPU_PC];
        ptrace(PTRACE_SINGLESTEP, tracee->tid, NULL, NULL);
        waitpid(tracee->tid, NULL, 0);
        tracee_capture(tracee);
        depth = track_calls(tracee, sp, pc, calls, depth);
        steps++;
        const struct unwind_result *result = tracee_unwind(tracee);
        if (!agrees_with_calls(result, calls, depth, outer))
            fail_msg("%s has a false caller at %#" PRIx64, program,
                     result->frames[0].address - result->frames[0].mapping->bias);
        whole += result->end == UNWIND_WHOLE && !result->guessed;
    }
    print_message("%s: %zu of %zu instructions\n", program, whole, steps);
    assert_true(steps > 1000);
    assert_true(whole * 100 >= steps * percent_whole);
    tracee_end(tracee);
}

static void stack_is_right_at_every_instruction(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        check_every_step(programs[i], "steps", 99);
}

static void assembly_has_its_callers_at_every_instruction(void **state)
{
    (void)state;
    check_every_step("frames_plain", "assembly_steps", 100);
    check_every_step("frames_pointers", "assembly_steps", 100);
    check_every_step("frames_crypto", "steps", 99);
}

static void return_address_in_a_register_gives_the_true_caller_or_none(void **state)
{
    (void)state;
    enum {
        FIRST_ARGUMENT = 1u << TEST_ARGUMENT_REGISTER
    };
    check_shape("frames_plain", "popped", SLEEPER | FIRST_ARGUMENT, "popped_return spawner main",
                UNWIND_WHOLE);

    struct tracee *tracee = tracee_start("frames_plain", "popped");
    tracee->input.known_registers = SLEEPER;
    assert_int_equal(tracee_unwind(tracee)->count, 1);
    assert_int_equal(tracee->result.truncation, TRUNCATION_NO_CALLER);
    tracee_end(tracee);
}

static void check_truncation(const char *shape, size_t copied, enum truncation expected)
{
    struct tracee *tracee = tracee_start("frames_plain", shape);
    tracee->input.stack_bytes = MIN(copied, tracee->input.stack_bytes);
    assert_int_equal(tracee_unwind(tracee)->truncation, expected);
    tracee_end(tracee);
}

static void cut_stack_says_why(void **state)
{
    (void)state;
    check_truncation("deep", 8192, TRUNCATION_SHORT_COPY);
    check_truncation("deep", 0, TRUNCATION_UNREADABLE);
    check_truncation("endless", WIRE_SAMPLE_STACK_MAX, TRUNCATION_TOO_DEEP);
    check_truncation("endless", SIZE_MAX, TRUNCATION_FRAME_LIMIT);
    check_truncation("alternate", SIZE_MAX, TRUNCATION_OTHER_STACK);
}

static void awkward_stacks_are_whole_however_they_were_built(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        check_shape(programs[i], "signal", EVERY_REGISTER, "leaf handler * faulting signalled main",
                    UNWIND_WHOLE);
        check_shape(programs[i], "thread", EVERY_REGISTER, "leaf threaded", UNWIND_WHOLE);
        check_shape(programs[i], "generated", EVERY_REGISTER, "leaf ? generated main",
                    UNWIND_WHOLE);
        check_shape(programs[i], "alloca", EVERY_REGISTER, "roomy main", UNWIND_WHOLE);
    }
}

static void coroutine_ends_whole_at_its_own_root(void **state)
{
    (void)state;
    check_shape("frames_plain", "coroutine", EVERY_REGISTER, "leaf coroutine", UNWIND_WHOLE);
    check_shape("frames_static", "coroutine", SLEEPER, "leaf coroutine " TEST_CONTEXT_ROOT,
                UNWIND_WHOLE);
}

static void alternate_stack_is_broken_since_no_longer_copy_would_help(void **state)
{
    (void)state;
    check_shape("frames_plain", "alternate", EVERY_REGISTER, "leaf handler * faulting",
                UNWIND_BROKEN);
}

static void sleeper_in_frame_pointer_code_gets_no_stale_frame(void **state)
{
    (void)state;
    check_shape("frames_pointers", "thread", SLEEPER, "leaf threaded", UNWIND_WHOLE);
    check_shape("frames_pointers", "deep", SLEEPER, "leaf deep deep", UNWIND_WHOLE);
    check_shape("frames_pointers", "alloca", SLEEPER, "roomy main", UNWIND_WHOLE);
}

static void frame_pointer_that_nothing_confirms_is_marked_as_guessed(void **state)
{
    (void)state;
    struct tracee *tracee = tracee_start("frames_pointers", "indirect-alloca");
    tracee->input.known_registers = SLEEPER;
    assert_true(tracee_unwind(tracee)->guessed);
    tracee_end(tracee);
}

static void every_short_copy_is_cut_and_keeps_its_frames(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct tracee *tracee = tracee_start(programs[i], "deep");
        struct unwind_result *whole = memory_copy(tracee_unwind(tracee), sizeof *whole);
        assert_int_equal(whole->end, UNWIND_WHOLE);
        for (size_t size = 0; size < 20000; size += 37) {
            tracee->input.stack_bytes = size;
            assert_int_equal(tracee_unwind(tracee)->end, UNWIND_CUT);
            assert_memory_equal(tracee->result.frames, whole->frames,
                                tracee->result.count * sizeof *whole->frames);
        }
        free(whole);
        tracee_end(tracee);
    }
}

static void stack_past_the_frame_limit_is_broken(void **state)
{
    (void)state;
    struct tracee *tracee = tracee_start("frames_plain", "endless");
    assert_int_equal(tracee_unwind(tracee)->end, UNWIND_BROKEN);
    assert_int_equal(tracee->result.count, UNWIND_FRAMES_MAX);
    tracee_end(tracee);
}

static void garbage_costs_that_stack_only(void **state)
{
    (void)state;
    struct tracee *tracee = tracee_start(LAST_PROGRAM, "deep");
    size_t count = tracee_unwind(tracee)->count;
    uint64_t pc = tracee->registers[CPU_PC];
    unsigned seed = 1;

    for (int round = 0; round < 3000; round++) {
        uint64_t word = pc + (uint64_t)rand_r(&seed) % 30000;
        memcpy(tracee->stack + (size_t)rand_r(&seed) % 512 * 8, &word, sizeof word);
        tracee->registers[rand_r(&seed) % CPU_PC] += (uint64_t)rand_r(&seed) % 4096;
        tracee->registers[CPU_PC] = pc + (uint64_t)rand_r(&seed) % 30000;
        assert_int_equal(tracee_unwind(tracee)->frames[0].address, tracee->registers[CPU_PC]);
    }
    tracee_capture(tracee);
    assert_int_equal(tracee_unwind(tracee)->count, count);
    tracee_end(tracee);
}

static void mapping_replaces_what_it_overlaps(void **state)
{
    (void)state;
    struct space *space = space_new();
    uint64_t owners[256] = {0};
    unsigned seed = 2;

    for (uint64_t owner = 1; owner < 500; owner++) {
        uint64_t start = (uint64_t)rand_r(&seed) % 200,
                 end = start + 1 + (uint64_t)rand_r(&seed) % 50;
        assert_int_equal(space_add(space, &(struct space_mapping){start, end, owner, NULL, NULL}),
                         0);
        while (start < end)
            owners[start++] = owner;
        struct space *copy = space_copy_new(space);
        for (uint64_t address = 0; address < COUNT_OF(owners); address++) {
            const struct space_mapping *found = space_find(copy, address);
            assert_int_equal(found ? found->bias : 0, owners[address]);
        }
        space_free(copy);
    }
    space_free(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stack_is_right_at_every_instruction),
        cmocka_unit_test(assembly_has_its_callers_at_every_instruction),
        cmocka_unit_test(return_address_in_a_register_gives_the_true_caller_or_none),
        cmocka_unit_test(cut_stack_says_why),
        cmocka_unit_test(awkward_stacks_are_whole_however_they_were_built),
        cmocka_unit_test(coroutine_ends_whole_at_its_own_root),
        cmocka_unit_test(alternate_stack_is_broken_since_no_longer_copy_would_help),
        cmocka_unit_test(sleeper_in_frame_pointer_code_gets_no_stale_frame),
        cmocka_unit_test(frame_pointer_that_nothing_confirms_is_marked_as_guessed),
        cmocka_unit_test(every_short_copy_is_cut_and_keeps_its_frames),
        cmocka_unit_test(stack_past_the_frame_limit_is_broken),
        cmocka_unit_test(garbage_costs_that_stack_only),
        cmocka_unit_test(mapping_replaces_what_it_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
