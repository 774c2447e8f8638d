/* Tells what a word is that stands where a recording or a process is expected. */
#ifndef PROFD_CLI_OPERAND_H
#define PROFD_CLI_OPERAND_H

#include <stdbool.h>
#include <sys/types.h>

#include "daemon/base/error.h"

/* Whether the file starts as a FILE.profd does. */
bool operand_has_magic(const char *path);

/* Whether it names a FILE.profd, by its ending or by what the file starts with. Takes NULL. */
bool operand_is_archive(const char *word);

/* For a word that is no recording: if it is a file, says instead what that is and what opens it. */
void operand_explain_file(const char *word, struct error *error);

/* Returns an exit status, after a message if it is not CLI_OK. */
int operand_read_pid(const char *word, pid_t *pid);

struct operand_pids {
    pid_t *items;
    size_t count, capacity;
};

/* The same for words that may each hold several, as `pgrep` prints them. A 0 ends the pids. */
int operand_read_pids(const char *const *words, struct operand_pids *pids);

#endif
