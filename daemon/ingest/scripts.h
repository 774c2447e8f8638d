/* The functions of a target's scripts, and where their frames belong in a native stack. */
#ifndef PROFD_INGEST_SCRIPTS_H
#define PROFD_INGEST_SCRIPTS_H

#include "daemon/base/bytes.h"
#include "daemon/base/map.h"
#include "daemon/store/writer.h"
#include "daemon/unwind/unwind.h"

/* A zeroed one is empty. Once `recent` is full it takes the place of `older`. */
struct ingest_scripts {
    struct map recent, older; /* by the client's number */
    size_t recent_bytes;
};

/* Returns NULL, or what is wrong with the record. */
const char *ingest_scripts_define(struct ingest_scripts *scripts, struct store_writer *writer,
                                  const struct wire_script_function *function,
                                  struct bytes_reader tail);
void ingest_scripts_free(struct ingest_scripts *scripts);

/* A WIRE_SECTION_SCRIPT. A zeroed one is that of a stack that has none. */
struct ingest_script_stack {
    struct wire_script head;
    size_t count;
    struct wire_script_frame frames[WIRE_SCRIPT_FRAMES_MAX];
    /* Once it is placed: each frame is called by this one of the native ones, or is above all. */
    uint16_t callers[WIRE_SCRIPT_FRAMES_MAX];
};

/* False if the section is too short. */
bool ingest_script_stack_read(struct ingest_script_stack *stack, struct bytes_reader section);
void ingest_script_stack_place(struct ingest_script_stack *stack, struct space *space,
                               const struct unwind_result *unwound);

/* The origin is borrowed, and NULL if the function is unknown. */
struct store_frame ingest_scripts_frame(struct ingest_scripts *scripts,
                                        const struct wire_script_frame *frame);

#endif
