/* Which Debian package a file came from. */
#include "daemon/symbolize/dpkg.h"

#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/memory.h"

#define LISTS_FOLDER "/var/lib/dpkg/info/"

/* /lib and /bin are links into /usr, and a list may give either form. */
static const char *below_usr(const char *path)
{
    return strncmp(path, "/usr/", 5) ? path : path + 4;
}

static bool lists_file(const char *list, const char *path)
{
    FILE *file = fopen(list, "re");
    char *line = NULL;
    size_t room = 0;
    bool found = false;

    while (file && !found && getline(&line, &room, file) > 0) {
        line[strcspn(line, "\n")] = 0;
        found = !strcmp(below_usr(line), below_usr(path));
    }
    if (file)
        fclose(file);
    free(line);
    return found;
}

char *dpkg_owner_new(const char *path)
{
    glob_t lists;
    char *package = NULL;

    if (glob(LISTS_FOLDER "*.list", GLOB_NOSORT, NULL, &lists))
        return NULL;
    for (size_t i = 0; !package && i < lists.gl_pathc; i++) {
        const char *name = lists.gl_pathv[i] + strlen(LISTS_FOLDER);
        const char *end = strchr(name, ':') ?: strrchr(name, '.'); /* an architecture may follow */
        if (lists_file(lists.gl_pathv[i], path))
            package = memory_copy(name, (size_t)(end - name));
    }
    globfree(&lists);
    return package;
}
