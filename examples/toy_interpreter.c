/* An interpreter whose functions show up in profd's stacks. Run it under `profd record`. */
#include <stdio.h>
#include <time.h>

#include "profd.h"

/* A toy function counts for a while, and then calls others. */
struct function {
    const char *name;
    uint32_t line, steps;
    const struct function *callees[3];
};

struct activation {
    const struct function *function;
    const struct activation *caller;
};

static __thread const struct activation *volatile innermost;

static size_t walk(void *context, struct profd_frame *frames, size_t capacity)
{
    size_t count = 0;

    (void)context;
    for (const struct activation *at = innermost; at && count < capacity; at = at->caller)
        frames[count++] = (struct profd_frame){.function = (uintptr_t)at->function,
                                               .object = at->function,
                                               .anchor = at,
                                               .line = at->function->line};
    return count;
}

static void describe(void *context, const struct profd_frame *frame, struct profd_function *out)
{
    const struct function *function = frame->object;

    (void)context;
    *out = (struct profd_function){.file = "shop.toy", .first_line = function->line};
    for (size_t i = 0; i < sizeof out->name && function->name[i]; i++)
        out->name[i] = function->name[i];
}

__attribute__((noinline)) static void evaluate(const struct function *function)
{
    struct activation activation = {function, innermost};

    /* A signal may come between any two instructions, so a frame is whole before it is linked. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    innermost = &activation;
    for (volatile uint32_t step = 0; step < function->steps;)
        step++;
    for (const struct function *const *callee = function->callees; *callee; callee++)
        evaluate(*callee);
    innermost = activation.caller;
}

int main(void)
{
    static const struct function price = {"price", 1, 60000, {0}}, pack = {"pack", 5, 40000, {0}};
    static const struct function order = {"order", 9, 0, {&price, &pack}};
    struct profd_runtime runtime = {PROFD_RUNTIME_INIT, .walk = walk, .describe = describe};

    profd_add_runtime(&runtime);
    if (profd_start(NULL) < 0)
        fprintf(stderr, "%s\n", profd_error());
    for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
        evaluate(&order);
    profd_stop();
    return 0;
}
