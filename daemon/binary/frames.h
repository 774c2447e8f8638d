/* The former names of fde_index.h, for shelf_test.c. */
#include "daemon/binary/fde_index.h"

#define frames_entry fde
#define frames_find fde_index_find
#define binary_frames binary_fde_index
