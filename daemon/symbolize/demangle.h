/* Turns a linker's name for a function into a programmer's. */
#ifndef PROFD_SYMBOLIZE_DEMANGLE_H
#define PROFD_SYMBOLIZE_DEMANGLE_H

enum {
    DEMANGLE_BYTES_MAX = 4096, /* a longer name is cut */
};

/* Valid UTF-8. Reads C++ and Rust, and drops the suffixes of a compiler's clones. */
char *demangle_new(const char *symbol);

#endif
