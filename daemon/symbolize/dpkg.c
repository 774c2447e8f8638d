/* Which Debian package a file came from. */
#include "daemon/symbolize/dpkg.h"

#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/mapped_file.h"
#include "daemon/base/memory.h"
#include "daemon/symbolize/library_name.h"

#define LISTS_FOLDER "/var/lib/dpkg/info/"

/* /lib and /bin are links into /usr, and a list may give either form. */
static const char *below_usr(const char *path)
{
    return strncmp(path, "/usr/", 5) ? path : path + 4;
}

static bool lists_file(const char *list, const char *path)
{
    struct mapped_file file;
    char *usual = memory_printf("\n%s\n", below_usr(path));
    char *merged = memory_printf("\n/usr%s\n", below_usr(path));

    mapped_file_open(&file, list);
    bool found = memmem(file.bytes, file.size, merged, strlen(merged)) ||
                 memmem(file.bytes, file.size, usual, strlen(usual));
    mapped_file_close(&file);
    free(usual);
    free(merged);
    return found;
}

/* Among the packages whose names open with the first so many letters of the file's. */
static char *find_owner_new(const glob_t *lists, const char *path, size_t letters)
{
    for (size_t i = 0; i < lists->gl_pathc; i++) {
        const char *name = lists->gl_pathv[i] + strlen(LISTS_FOLDER);
        const char *end = strchr(name, ':') ?: strrchr(name, '.'); /* an architecture may follow */
        if (!strncasecmp(name, symbolize_library_name(path), letters) &&
            lists_file(lists->gl_pathv[i], path))
            return memory_copy(name, (size_t)(end - name));
    }
    return NULL;
}

/* Reading every list outlasts most exports, and most files are named like their package. */
char *dpkg_owner_new(const char *path)
{
    glob_t lists;

    if (glob(LISTS_FOLDER "*.list", GLOB_NOSORT, NULL, &lists))
        return NULL;
    char *package = find_owner_new(&lists, path, strcspn(symbolize_library_name(path), ".-_"))
                        ?: find_owner_new(&lists, path, 0);
    globfree(&lists);
    return package;
}
