/* Adds a script's frames to the stacks that a sampler reads from outside a thread. */
#ifndef PROFD_SCRIPTS_READER_H
#define PROFD_SCRIPTS_READER_H

#include "client/tasks/tasks.h"

/* The frames of a thread that sleeps or is paused, until the next call; or NULL. */
const struct wire_section *scripts_read_still(struct tasks *tasks, struct thread *thread);

/* Reads the threads that are running, for an engine that cannot. Returns when it is next due. */
uint64_t scripts_read_running(struct tasks *tasks, uint64_t now_ns);

/* Frames that take the place of a sample's native stack, which it drops; or NULL. */
const struct wire_section *scripts_stand_in(struct thread *thread, struct wire_stack *sample);

/* From a guest's ring: a section, copied to the scratch memory if it is sound; and a function. */
const struct wire_section *scripts_copy_section(struct tasks *tasks, const void *bytes,
                                                size_t size);
void scripts_forward(struct tasks *tasks, const void *function, size_t size);

void scripts_forget_thread(struct thread *thread);
void scripts_forget_program(struct process *process);
void scripts_close(struct tasks *tasks);

#endif
