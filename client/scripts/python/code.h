/* What CPython's code objects are called. Async-signal-safe. */
#ifndef PROFD_SCRIPTS_PYTHON_CODE_H
#define PROFD_SCRIPTS_PYTHON_CODE_H

#include "client/scripts/workspace.h"

/*
 * Makes the workspace's frames of these, and returns how many. It returns 0 if one is no real
 * frame. A frame's `line` is its place in the bytecode, which the daemon looks up. Begin the
 * workspace's memory first.
 */
size_t python_identify(const struct python *python, struct script_workspace *workspace,
                       const struct python_frame *frames, size_t count);

/* The same for all the frames of a thread that is not running, or that is the caller. */
size_t python_read_still(const struct python *python, struct script_workspace *workspace,
                         uint64_t thread_state);

/* As profd_runtime's `describe`, with a struct python for its context. */
void python_describe(void *context, const struct profd_frame *frame,
                     struct profd_function *function);

#endif
