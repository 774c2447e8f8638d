/* --runtime-names: has runtimes name their generated code, and clears up the files. */
#ifndef PROFD_CLI_RUNTIME_NAMES_H
#define PROFD_CLI_RUNTIME_NAMES_H

#include "client/sampler/sampler.h"
#include "daemon/base/error.h"
#include "daemon/cli/child.h"

/* A zeroed one has done nothing. */
struct runtime_names {
    char *folder;        /* for jitdump files */
    VEC(pid_t) new_maps; /* the JVMs that had no perf map until they were asked */
};

/* Adds what a command's environment needs. */
int runtime_names_set(struct runtime_names *names, struct child_variables *variables,
                      struct error *error);

bool runtime_names_is_jvm(pid_t pid);

/* Has a JVM write its perf map now. A sampler, which may be NULL, carries on meanwhile. */
int runtime_names_ask(struct runtime_names *names, pid_t pid, struct sampler *sampler,
                      struct error *error);

void runtime_names_clear_up(struct runtime_names *names);

#endif
