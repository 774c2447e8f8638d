/* The executable mappings of one process. Used by one thread at a time. */
#ifndef PROFD_UNWIND_SPACE_H
#define PROFD_UNWIND_SPACE_H

#include "daemon/binary/binary.h"

enum {
    SPACE_MAPPINGS_MAX = 1 << 16
};

struct space_mapping {
    uint64_t start, end;
    uint64_t bias;         /* a process address less this is an address in the binary */
    struct binary *binary; /* NULL for anonymous or unreadable code */
    void *tag;             /* the caller's */
};

struct space;

struct space *space_new(void);
struct space *space_copy_new(const struct space *space);
void space_free(struct space *space); /* takes NULL */

/* Replaces whatever it overlaps, and retains the binary. -E2BIG past the limit on mappings. */
int space_add(struct space *space, const struct space_mapping *mapping);

/* Asked whether generated code at an address keeps a frame of two words and no more. */
typedef bool space_trampoline_test(void *context, uint64_t address);

/* A copy of the space does not inherit the test. */
void space_set_trampoline_test(struct space *space, space_trampoline_test *test, void *context);
bool space_is_trampoline(const struct space *space, uint64_t address);

/* Valid until the next space_add. */
const struct space_mapping *space_find(struct space *space, uint64_t address);
/* Likewise: the last that starts at or below the address. */
const struct space_mapping *space_find_below(const struct space *space, uint64_t address);

#endif
