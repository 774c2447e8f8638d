/* Finds the separate files that hold a binary's debug information. */
#ifndef PROFD_SYMBOLIZE_DEBUG_FILES_H
#define PROFD_SYMBOLIZE_DEBUG_FILES_H

#include "daemon/binary/image.h"
#include "daemon/symbolize/settings.h"

/* paths says where the binary has been, and ends with NULL. */
bool debug_files_find(const struct settings *settings, struct image *binary,
                      const char *const *paths, struct image *debug);

/* The file into which dwz moved what several debug files share. `origin` is the binary's path. */
bool debug_files_needs_shared(struct image *debug);
bool debug_files_find_shared(const struct settings *settings, struct image *debug,
                             const char *origin, struct image *shared);

#endif
