/* The inside of a snapshot, for the replay. */
#ifndef PROFD_STORE_SNAPSHOT_H
#define PROFD_STORE_SNAPSHOT_H

#include "daemon/store/reader.h"
#include "daemon/store/segment.h"

struct store_snapshot_segment {
    struct store_segment segment;
    int fd;              /* -1 if it is opened only while it is read */
    bool follows_damage; /* the file before it has nothing readable */
};

struct store_snapshot {
    char *folder;
    VEC(struct store_snapshot_segment) segments; /* the readable ones, oldest first */
};

#endif
