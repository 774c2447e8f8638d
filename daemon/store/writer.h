/* Appends to one recording's log. Used by one thread at a time. */
#ifndef PROFD_STORE_WRITER_H
#define PROFD_STORE_WRITER_H

#include <stdbool.h>

#include "daemon/store/record.h"

struct store_writer;

/* Starts a new segment, after any that are in the recording's folder. */
int store_writer_open(const char *folder, struct store_writer **writer);
/* Makes segments shorter or smaller than usual, for tight retention. 0 leaves either as it is. */
void store_writer_limit_segments(struct store_writer *writer, uint64_t ns, uint64_t bytes);
/* True while any process has a writer open on it. */
bool store_writer_exists(const char *folder);
/* Seals what is left. Records that are still held stay open in the log. */
void store_writer_close(struct store_writer *writer);

/* A counted reference; equal arguments give the same origin. id may be NULL. */
struct store_origin *store_origin_get(struct store_writer *writer, enum store_frame_kind kind,
                                      const char *name, const char *id);
struct store_origin *store_origin_retain(struct store_origin *origin);
void store_origin_release(struct store_origin *origin); /* takes NULL */

/* Copies what it needs. When the disk refuses, it drops, counts, and notes the gap afterwards. */
void store_append(struct store_writer *writer, const struct store_record *record);

/*
 * Holds a deep copy of something that has begun and not ended: a thread, a sleep, a zone. Readers
 * get it as an open record until it is released; the caller then appends the final one. It is
 * written only if still held when a block is sealed, and again in each new segment. *hold is NULL
 * at first; passing it again replaces the record.
 */
struct store_hold;
void store_hold(struct store_writer *writer, struct store_hold **hold,
                const struct store_record *record);
/* Sets *hold to NULL, which it may be already. */
void store_release(struct store_writer *writer, struct store_hold **hold);

/* Time has reached this point, so open records last at least until then. */
void store_advance(struct store_writer *writer, uint64_t time_ns);

/* Writes the open block, if it holds news. Returns 0, or why the disk refuses. */
int store_seal(struct store_writer *writer);

/* How far this writer has got on the disk. */
struct store_written {
    uint64_t samples, lost; /* the sums of the QUALITY records there */
    uint64_t until_ns;
    /* While the disk refuses: why, and what the log does not tell of yet. */
    int refusal;
    uint64_t refused_samples, refused_until_ns;
};
struct store_written store_writer_written(const struct store_writer *writer);

#endif
