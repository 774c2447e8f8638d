/* Keeps the control block, and fills it from the environment when the library is loaded. */
#include "client/trace/control.h"

#include <stdlib.h>
#include <string.h>

#include "client/os/words.h"

__attribute__((used)) struct trace_control trace_control = {.generation = 2};
struct trace_settings trace_settings;

_Static_assert(sizeof TRACE_NOTE_NAME == 6 && TRACE_NOTE_TYPE == 1, "as in the note below");
__asm__(".pushsection .note.profd, \"a\", @note\n"
        ".balign 4\n"
        ".long 6, 8, 1\n"
        ".asciz \"" TRACE_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".quad trace_control - .\n"
        ".popsection");

static void copy_target(struct trace_target *to, const struct trace_target *from)
{
    for (size_t i = 0; i < sizeof *to; i++) {
        char byte = __atomic_load_n((const char *)from + i, __ATOMIC_ACQUIRE);
        __atomic_store_n((char *)to + i, byte, __ATOMIC_RELEASE);
    }
}

static void set_gate(bool on)
{
    if (on)
        __atomic_fetch_or(&trace_control.gate, TRACE_GATE_RECORDING, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(&trace_control.gate, ~TRACE_GATE_RECORDING, __ATOMIC_SEQ_CST);
}

void trace_control_write(const struct trace_target *target)
{
    uint32_t odd = __atomic_or_fetch(&trace_control.generation, 1, __ATOMIC_SEQ_CST);
    copy_target(&trace_control.target, target);
    __atomic_store_n(&trace_control.generation, odd + 1, __ATOMIC_SEQ_CST);
    set_gate(target->recording[0]);
}

uint32_t trace_control_read(struct trace_target *target)
{
    uint32_t generation = __atomic_load_n(&trace_control.generation, __ATOMIC_SEQ_CST);
    copy_target(target, &trace_control.target);
    return generation % 2 == 0 && generation == trace_generation() ? generation : 0;
}

void trace_control_close(uint32_t generation)
{
    set_gate(false);
    if (__atomic_load_n(&trace_control.generation, __ATOMIC_SEQ_CST) != generation)
        set_gate(true);
}

static bool variable_is_among(const char *name, const char *const *words)
{
    const char *value = secure_getenv(name);
    return value && os_word_among(value, words) >= 0;
}

#define variable_is(name, ...) variable_is_among(name, (const char *const[]){__VA_ARGS__, NULL})

/* Early, so that the zones of the program's own constructors count. */
__attribute__((constructor(101))) static void read_environment(void)
{
    const char *recording = secure_getenv(TRACE_RECORDING_VARIABLE);
    struct trace_target target = {0};

    trace_settings.locks = variable_is("PROFD_LOCKS", "1", "true", "yes", "on", "all");
    trace_settings.every_acquire = variable_is("PROFD_LOCKS", "all");
    trace_settings.monotonic = variable_is("PROFD_ZONE_CLOCK", "monotonic");
    if (variable_is("PROFD_COUNTERS", "0", "false", "no", "off"))
        trace_settings.counting = TRACE_COUNTING_OFF;
    if (variable_is("PROFD_COUNTERS", "all"))
        trace_settings.counting = TRACE_COUNTING_ALL;

    if (!recording || strlen(recording) >= WIRE_ID_SIZE ||
        os_socket_path(NULL, target.socket_path) < 0)
        return;
    memcpy(target.recording, recording, strlen(recording));
    trace_control_write(&target);
}
