/* Finds the separate files that hold a binary's debug information. */
#ifndef PROFD_SYMBOLIZE_LOCATE_H
#define PROFD_SYMBOLIZE_LOCATE_H

#include "daemon/binary/image.h"
#include "daemon/symbolize/settings.h"

/* paths says where the binary has been, and ends with NULL. */
bool locate_debug_file(const struct settings *settings, struct image *binary,
                       const char *const *paths, struct image *debug);

/* The file into which dwz moved what several debug files share. `name` is as they give it. */
bool locate_shared_file(const struct settings *settings, const struct image *debug,
                        const char *origin, const char *name, const char *id, struct image *shared);

#endif
