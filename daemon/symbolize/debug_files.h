/* Finds the separate files that hold a binary's debug information. */
#ifndef PROFD_SYMBOLIZE_DEBUG_FILES_H
#define PROFD_SYMBOLIZE_DEBUG_FILES_H

#include "daemon/binary/image.h"
#include "daemon/symbolize/settings.h"

/* paths says where the binary has been, and ends with NULL. */
bool debug_files_find(const struct settings *settings, struct image *binary,
                      const char *const *paths, struct image *debug);

/* The file into which dwz moved what several debug files share. `name` is as they give it. */
bool debug_files_find_shared(const struct settings *settings, const struct image *debug,
                             const char *origin, const char *name, const char *id,
                             struct image *shared);

#endif
