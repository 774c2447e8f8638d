/* Files that the build compiles into the program. Each table ends with {0}. */
#ifndef PROFD_BASE_EMBEDDED_H
#define PROFD_BASE_EMBEDDED_H

#include <stddef.h>

struct embedded {
    const char *name;  /* without its folder */
    const char *bytes; /* followed by a NUL */
    size_t size;
};

/* The files in web/. */
extern const struct embedded embedded_web[];

/* One file: schema/markers.json. */
extern const struct embedded embedded_markers[];

/* One file: the script inside a flame graph. */
extern const struct embedded embedded_flame_graph[];

#endif
