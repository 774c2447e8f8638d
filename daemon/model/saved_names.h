/* The names of one binary for one recording: those that are stored with it, and the binary's. */
#ifndef PROFD_MODEL_SAVED_NAMES_H
#define PROFD_MODEL_SAVED_NAMES_H

#include "daemon/base/bytes.h"
#include "daemon/base/intern.h"
#include "daemon/symbolize/symbolize.h"

struct saved_names;

/* folder is the recording's. All the arguments must outlive it. */
struct saved_names *saved_names_open(const char *folder, struct symbolizer *symbolizer,
                                     const char *id, const char *path);
void saved_names_close(struct saved_names *names); /* takes NULL */

/* As symbols_lookup. The binary is asked only where it may know more than was saved. */
void saved_names_lookup(struct saved_names *names, uint64_t address,
                        struct symbolize_result *result);

/* The content of an ARCHIVE_NAMES member, for addresses in rising order. */
void saved_names_pack(struct saved_names *names, const uint64_t *addresses, size_t count,
                      struct bytes *content);

/* Stores the names of these addresses too in the recording's folder. One thread at a time. */
int saved_names_extend(const char *folder, struct symbolizer *symbolizer, const char *id,
                       const char *path, const uint64_t *addresses, size_t count);

#endif
