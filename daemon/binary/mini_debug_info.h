/* The symbols that a stripped binary keeps, compressed, in .gnu_debugdata. */
#ifndef PROFD_BINARY_MINI_DEBUG_INFO_H
#define PROFD_BINARY_MINI_DEBUG_INFO_H

#include <elfutils/libdwfl.h>

#include "daemon/binary/image.h"

struct mini_debug_info {
    Dwfl *session;
    Dwfl_Module *module;
    int next, count;
};

/* Without that section it has no symbols. The image must outlive it. */
void mini_debug_info_open(struct mini_debug_info *info, struct image *image);
void mini_debug_info_close(struct mini_debug_info *info);

/* Gives the next symbol's name, or NULL after the last. The exported symbols are among them. */
const char *mini_debug_info_next(struct mini_debug_info *info, GElf_Sym *symbol);

#endif
