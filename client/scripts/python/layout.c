/* Which CPython a process runs, and where that version keeps what. */
#include "client/scripts/python/layout.h"

#include "client/scripts/memory.h"

enum {
    MINOR_FIRST = 10,
    MINOR_LAST = 14,
    MINOR_WITH_OWN_OFFSETS = 13,
    FINAL_RELEASE = 0xf,
};

#define OFFSETS_COOKIE 0x7970677562656478ull /* "xdebugpy" */

/*
 * In the order of the structs' members. From 3.13 the runtime opens with a table of offsets, and
 * `runtime` and `interpreter`, which move between releases, say where in that table to look.
 */
/* clang-format off */
static const struct python_layout layouts[] = {
    {10, {32, 352}, {0, 8, 0},     {24, 48, 176, 0, 0, 184},    {0, 8},  {24, 32, 48, 96, 0, 104},
         {104, 112, 40, 120, 0, 0, 128},     {48, 72}, 0},
    {11, {40, 360}, {0, 16, 0},    {0, 56, 152, 160, 296, 360}, {8, 16}, {48, 32, 8, 56, 69, 72},
         {112, 128, 72, 136, 168, 184, 184}, {48, 72}, 0},
    {12, {40, 0},   {0, 72, 384},  {0, 56, 136, 144, 232, 248}, {0, 8},  {8, 0, 24, 56, 70, 72},
         {112, 128, 68, 136, 176, 192, 192}, {40, 56}, 3},
    {13, {40, 0},   {64, 72, 112}, {72, 0, 152, 160, 232, 248}, {0, 0},  {8, 0, 24, 56, 70, 72},
         {112, 128, 68, 136, 184, 200, 200}, {40, 56}, 3},
    {14, {40, 0},   {64, 72, 120}, {72, 0, 152, 160, 232, 248}, {0, 0},  {8, 0, 24, 56, 74, 80},
         {112, 128, 68, 136, 192, 208, 208}, {40, 56}, 3},
};
/* clang-format on */

static bool read_own_offsets(struct python *python, pid_t tid)
{
    struct python_layout *layout = &python->layout;
    uint16_t *const offsets[] = {&layout->runtime.interpreters, &layout->interpreter.next,
                                 &layout->interpreter.threads, &layout->interpreter.gil};
    uint64_t table = python->symbols[PYTHON_RUNTIME];

    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++)
        *offsets[i] = (uint16_t)script_read_word(tid, table + *offsets[i]);
    return script_read_word(tid, table) == OFFSETS_COOKIE;
}

const char *python_recognize(struct python *python, pid_t tid)
{
    const uint64_t *symbols = python->symbols;
    uint64_t version = symbols[PYTHON_VERSION]      ? script_read_word(tid, symbols[PYTHON_VERSION])
                       : symbols[PYTHON_SINCE_3_10] ? 0x030a00f0
                                                    : 0;
    uint64_t minor = (version >> 16) - 0x300;

    if (minor < MINOR_FIRST || minor > MINOR_LAST || !symbols[PYTHON_RUNTIME] ||
        !symbols[PYTHON_CODE_TYPE])
        return "another version";
    if ((version >> 4 & 0xf) != FINAL_RELEASE)
        return "a prerelease";
    if (symbols[PYTHON_FREE_THREADED_BUILD])
        return "a free-threaded build";
    if (symbols[PYTHON_DEBUG_BUILD])
        return "a debug build";
    python->layout = layouts[minor - MINOR_FIRST];
    return minor < MINOR_WITH_OWN_OFFSETS || read_own_offsets(python, tid) ? NULL
                                                                           : "an unknown build";
}
