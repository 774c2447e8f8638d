/* What the symbolizer holds for one binary. Private to this folder. */
#ifndef PROFD_SYMBOLIZE_SYMBOLS_H
#define PROFD_SYMBOLIZE_SYMBOLS_H

#include <pthread.h>

#include "daemon/base/map.h"
#include "daemon/binary/fde_index.h"
#include "daemon/binary/symtab.h"
#include "daemon/symbolize/dwarf_index.h"
#include "daemon/symbolize/settings.h"

/* It holds no reference to the binary, which the cache may therefore delete. */
struct symbols {
    struct symbolizer *owner;
    const struct settings *settings;
    uint64_t version; /* of the binary */
    size_t users;     /* under the owner's lock */

    pthread_mutex_t lock; /* over the rest, since libdw fills its caches as it is read */
    bool loaded, has_table, is_go;
    enum missing_names missing_symbols, missing_dwarf;
    struct image image, debug_image, shared_image;
    struct symtab table; /* read at the first lookup */
    struct fde_index *fdes;
    struct dwarf_index *dwarf;
    struct map names,
        paths; /* a hash of a name, or the address of a path -> its owned, readable form */
};

/* With the lock held. paths says where the binary has been, and ends with NULL. */
bool symbols_load(struct symbols *symbols, struct binary *binary, const char *const *paths);
void symbols_unload(struct symbols *symbols);

/* With the lock held: the path of a file that the place names, remapped if a map applies. */
char *symbols_path_new(const struct symbols *symbols, const struct source_place *place,
                       const char *file, bool *remapped);

#endif
