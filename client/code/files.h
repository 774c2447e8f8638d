/* Opens the file behind a mapping, wherever it can still be had. */
#ifndef PROFD_CODE_FILES_H
#define PROFD_CODE_FILES_H

#include <sys/stat.h>

#include "client/os/proc.h"

/* A descriptor of the very file that was mapped, or -1. */
int code_file_open(pid_t tid, const struct os_mapping *mapping, struct stat *about);

/*
 * Loaders of huge pages move a program's text to memory with no file. `header` maps the start of a
 * file. If that has a segment of code where `moved` lies, this gives its offset in the file.
 */
bool code_file_locate_text(pid_t tid, const struct os_mapping *header,
                           const struct os_mapping *moved, uint64_t *offset);

#endif
