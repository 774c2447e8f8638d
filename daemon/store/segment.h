/* The files of one recording's log, each of which can be read or deleted alone. */
#ifndef PROFD_STORE_SEGMENT_H
#define PROFD_STORE_SEGMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "daemon/base/intern.h"

#define STORE_VERSION 1

struct store_segment {
    uint32_t number;         /* counts up from 1 */
    uint32_t version;        /* of the format */
    uint32_t run;            /* the number of the first segment that its writer made */
    uint64_t from_ns, to_ns; /* the time that passed while it was written */
    uint64_t earliest_ns;    /* a long record may start before from_ns */
    uint64_t samples, lost;  /* the sums of its QUALITY records */
    uint64_t block_bytes;    /* committed: these never change */
    uint64_t bytes;          /* what it takes on the disk */
    bool has_trailer;        /* or else it was cut short, or is being written */
};

struct store_segments {
    struct store_segment *items;
    size_t count, capacity;
};

/*
 * Oldest first, for one small read of each; free it with vec_free. Adds the ID of every binary
 * that they name to `binaries`, unless that is NULL.
 */
int store_segments_load(const char *folder, struct store_segments *segments,
                        struct intern *binaries);

/* Fills in their numbers alone, and opens none. */
int store_segments_list(const char *folder, struct store_segments *segments);

/* Fills in one segment, as store_segments_load does. */
int store_segment_load(const char *folder, uint32_t number, struct store_segment *segment,
                       struct intern *binaries);

/* The same from a descriptor, for a segment whose number is filled in. */
int store_segment_read(int fd, struct store_segment *segment, struct intern *binaries);

struct store_segment_name {
    char text[16];
};
struct store_segment_name store_segment_name(uint32_t number);
/* 0 if it is not a segment's name. */
uint32_t store_segment_number(const char *file_name);

/* A descriptor, or a negative errno. The flags are those of open. */
int store_segment_open(const char *folder, uint32_t number, int flags);

/* Whether the descriptor is still the file of that name. */
bool store_segment_is_in_place(const char *folder, uint32_t number, int fd);

/* Leave the last segment of a live recording alone: its writer is still appending to it. */
int store_segment_delete(const char *folder, uint32_t number);

#endif
