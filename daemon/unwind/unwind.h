/* Turns registers and a copy of the stack into a list of frames. */
#ifndef PROFD_UNWIND_UNWIND_H
#define PROFD_UNWIND_UNWIND_H

#include <stddef.h>

#include "daemon/unwind/space.h"
#include "daemon/unwind/truncation.h"

enum {
    UNWIND_FRAMES_MAX = 2048
};

struct unwind_input {
    const uint64_t *registers; /* WIRE_REGISTERS of them, as schema/cpu.h says */
    uint32_t known_registers;  /* a bit for each; a sleeper lacks the preserved ones */
    const uint8_t *stack;      /* from the stack pointer up; may be unaligned */
    size_t stack_bytes;
};

struct unwind_frame {
    uint64_t address; /* in the process, inside the instruction: a return address less one */
    const struct space_mapping *mapping; /* NULL outside every mapping */
    uint64_t sp;                         /* its own data lies from here up to the next frame's sp */
};

enum unwind_end {
    UNWIND_WHOLE,  /* reached the root of a thread or a coroutine */
    UNWIND_CUT,    /* ran off the end of the copy, so a longer one would help */
    UNWIND_BROKEN, /* no way on, or UNWIND_FRAMES_MAX frames */
};

struct unwind_result {
    enum unwind_end end;
    enum truncation truncation; /* unless it is whole */
    bool guessed;               /* a whole stack has a caller that nothing could confirm */
    size_t count;
    struct unwind_frame frames[UNWIND_FRAMES_MAX]; /* leaf first */
};

/* Holds the cached rules. Used by one thread at a time. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

void unwind_stack(struct unwinder *unwinder, struct space *space, const struct unwind_input *input,
                  struct unwind_result *result);

#endif
