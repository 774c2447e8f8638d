/* What can be known about a command before it is run. */
#ifndef PROFD_CLI_PROGRAM_H
#define PROFD_CLI_PROGRAM_H

#include <stdbool.h>

#include "daemon/base/error.h"

struct program {
    char *path;
    const char *no_preload; /* why nothing can be preloaded into it, as "is ..."; or NULL */
    bool is_static;
    bool runs_scripts; /* with a runtime whose frames the guest can add */
    bool changes_user; /* and so perf events cannot follow it */
};

/* Searches PATH as a shell does. Free program->path. */
int program_find(const char *name, struct program *program, struct error *error);

#endif
