/* Starts the client in a program that knows nothing of it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/api/start.h"
#include "client/preload/wrap.h"
#include "client/trace/trace.h"

__attribute__((constructor)) static void start_with_program(void)
{
    signals_guard();
    if (start_preloaded() < 0) {
        /* Whoever preloaded us asked for a profile, and has no other way to learn why not. */
        dprintf(STDERR_FILENO, "profd: %s\n", profd_error());
        return;
    }
    signals_unblock();
    setenv(TRACE_RECORDING_VARIABLE, start_recording(), 0);
}
