/* A segment's figures, which open each of its blocks, and end its file with the binaries named. */
#ifndef PROFD_STORE_SUMMARY_H
#define PROFD_STORE_SUMMARY_H

#include "daemon/base/bytes.h"
#include "daemon/store/segment.h"

void store_summary_put(struct bytes *out, const struct store_segment *segment);
/* Leaves the number and the sizes alone. */
void store_summary_read(struct bytes_reader *in, struct store_segment *segment);

void store_trailer_put(struct bytes *out, const struct store_segment *segment,
                       const struct intern *binaries);
/* Needs segment->bytes. False if the file does not end with a whole trailer. */
bool store_trailer_read(int fd, struct store_segment *segment, struct intern *binaries);

/* Reads a binary's ID into the table, which may be NULL. It names a file, so a path is no ID. */
void store_binary_read(struct bytes_reader *in, struct intern *binaries);

#endif
