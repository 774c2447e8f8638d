/* What `record` knows about the runtimes of other languages. */
#ifndef PROFD_CLI_RUNTIMES_H
#define PROFD_CLI_RUNTIMES_H

#include <stdbool.h>

/* Whether that program, or the interpreter that it hands itself to, has frames for the guest. */
bool runtimes_runs_scripts(int fd);

#endif
