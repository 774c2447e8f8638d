/* What to call a binary, and its functions that have no symbol. */
#ifndef PROFD_SYMBOLIZE_LIBRARY_NAME_H
#define PROFD_SYMBOLIZE_LIBRARY_NAME_H

#include <stdint.h>

/* The last part of a binary's path, or "[unknown]" if it has none. Points into the path. */
const char *symbolize_library_name(const char *path);

/* What to call a function that has no symbol: "library+0xSTART". */
char *symbolize_unnamed_new(const char *path, uint64_t function_start);

#endif
