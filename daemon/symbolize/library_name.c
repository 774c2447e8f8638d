/* What to call a binary, and its functions that have no symbol. */
#include "daemon/symbolize/library_name.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/base/memory.h"

const char *symbolize_library_name(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return *name ? name : "[unknown]";
}

char *symbolize_unnamed_new(const char *path, uint64_t function_start)
{
    return memory_printf("%s+0x%" PRIx64, symbolize_library_name(path), function_start);
}
