/* Finds the libraries that were installed with this program. */
#include "daemon/cli/libraries.h"

#include <libgen.h>
#include <stdlib.h>

#include "daemon/base/memory.h"

/* From the folder of the program to that of its libraries, once they are installed. */
#ifndef PROFD_LIBRARY_FOLDER
#define PROFD_LIBRARY_FOLDER "../lib"
#endif

char *libraries_find_new(const char *name, struct error *error)
{
    static const char *const folders[] = {PROFD_LIBRARY_FOLDER, "../lib"};
    char *program = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *home = program ? dirname(program) : ".";

    for (size_t i = 0; !found && i < COUNT_OF(folders); i++) {
        char *path = memory_printf("%s/%s/%s", home, folders[i], name);
        found = realpath(path, NULL);
        free(path);
    }
    if (!found)
        error_format(error, "%s is missing from %s/%s; build or install profd whole", name, home,
                     folders[0]);
    free(program);
    return found;
}
