/* Looks names up in the dynamic symbol tables of an interpreter, as they lie in its process. */
#ifndef PROFD_SCRIPTS_SYMBOLS_H
#define PROFD_SCRIPTS_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Searches the program, and then libSTEM. An address is 0 where neither defines the name. False
 * while that library is still being loaded.
 */
bool script_symbols_find(pid_t tid, const char *stem, const char *const *names, size_t count,
                         uint64_t *addresses);

#endif
