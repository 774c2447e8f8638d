/* Finds a binary of which no copy is kept, as on another machine than the recording's. */
#include "daemon/symbolize/lost_binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/symbolize/library_name.h"

/* Takes the path. */
static struct binary *try_path(struct binary_cache *cache, const char *id, char *path)
{
    struct stat status;
    int fd = !stat(path, &status) && S_ISREG(status.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    struct binary *binary = fd < 0 ? NULL : binary_cache_adopt(cache, fd);

    free(path);
    if (binary && strcmp(binary_id(binary), id) == 0)
        return binary;
    binary_release(binary);
    return NULL;
}

struct binary *lost_binary_find(struct binary_cache *cache, const struct settings *settings,
                                const char *id, const char *path)
{
    if (strlen(id) < 3 || id[strspn(id, "0123456789abcdef")])
        return NULL;
    struct binary *binary = try_path(cache, id, binary_cache_link_path_new(cache, id));
    if (binary || !path)
        return binary;
    const char *name = symbolize_library_name(path);
    binary = *path == '/' ? try_path(cache, id, memory_printf("%s", path)) : NULL;

    vec_each (folder, &settings->folders) {
        binary = binary ?: try_path(cache, id, memory_printf("%s/%s", *folder, name));
        binary = binary ?: try_path(cache, id, memory_printf("%s/%s", *folder, path));
        binary = binary ?: try_path(cache, id, memory_printf("%s/%s.debug", *folder, name));
        binary = binary
                     ?: try_path(cache, id,
                                 memory_printf("%s/.build-id/%.2s/%s.debug", *folder, id, id + 2));
    }
    return binary;
}
