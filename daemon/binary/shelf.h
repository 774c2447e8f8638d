/* The former names of binary/cache.h, for the files that still use them. */
#ifndef PROFD_BINARY_SHELF_H
#define PROFD_BINARY_SHELF_H

#include "daemon/binary/cache.h"

#define shelf binary_cache
#define shelf_new binary_cache_new
#define shelf_free binary_cache_free
#define shelf_adopt binary_cache_adopt
#define shelf_want binary_cache_want
#define shelf_has_wanted binary_cache_has_wanted
#define shelf_keep_wanted binary_cache_keep_wanted
#define shelf_find binary_cache_find
#define shelf_origin_new binary_cache_origin_new
#define shelf_sweep binary_cache_sweep
#define store_shelf_folder_new store_binaries_folder_new

#endif
