/* Turns a linker's name for a function into a programmer's. */
#ifndef PROFD_SYMBOLIZE_DEMANGLE_H
#define PROFD_SYMBOLIZE_DEMANGLE_H

/* Valid UTF-8. Reads C++ and Rust, and drops the numbered suffixes of a compiler's clones. */
char *demangle_new(const char *symbol);

#endif
