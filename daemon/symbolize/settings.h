/* The symbolizer's own copy of its options, and the source paths that follow from them. */
#ifndef PROFD_SYMBOLIZE_SETTINGS_H
#define PROFD_SYMBOLIZE_SETTINGS_H

#include "daemon/base/vec.h"
#include "daemon/symbolize/symbolize.h"

struct settings {
    VEC(char *) folders; /* the user's, then the system's */
    VEC(char *) source_maps;
    bool debuginfod;
};

void settings_init(struct settings *settings, const struct symbolize_options *options);
void settings_free(struct settings *settings);

/* The path under the first map whose FROM is a folder of it, or NULL if there is none. */
char *settings_remap_new(const struct settings *settings, const char *path);

#endif
