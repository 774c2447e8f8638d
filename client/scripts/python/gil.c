/* Where a thread's GIL is, and who holds it. */
#include "client/scripts/python/gil.h"

#include "client/scripts/memory.h"

uint64_t python_gil_holder(const uint8_t *gil)
{
    return script_int(gil, PYTHON_GIL_LOCKED) == 1 ? script_word(gil, PYTHON_GIL_HOLDER) : 0;
}

struct python_gil python_read_gil(const struct python *python, pid_t tid, uint64_t thread_state)
{
    const struct python_layout *layout = &python->layout;
    struct python_gil gil = {.address = python->symbols[PYTHON_RUNTIME] + layout->runtime.gil};
    uint8_t state[PYTHON_GIL_LOCKED + sizeof(int32_t)] = {0};

    if (!layout->runtime.gil)
        gil.address =
            script_read_word(tid, script_read_word(tid, thread_state + PYTHON_THREAD_INTERPRETER) +
                                      layout->interpreter.gil);
    script_read(tid, gil.address, state, sizeof state);
    gil.holder = python_gil_holder(state);
    return gil;
}
