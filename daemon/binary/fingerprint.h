/* Tells apart builds that share a build ID, which covers no symbol and may be set by hand. */
#ifndef PROFD_BINARY_FINGERPRINT_H
#define PROFD_BINARY_FINGERPRINT_H

#include "daemon/binary/image.h"

/* Each is 0 if the file lacks that part, as a stripped one or an image from memory does. */
struct fingerprint {
    uint64_t code, symbols;
};

/* Reads all of the code and of the symbol table. */
struct fingerprint fingerprint_of(struct image *image);

/* Whether a part that both have differs. */
bool fingerprint_conflicts(struct fingerprint a, struct fingerprint b);

#endif
