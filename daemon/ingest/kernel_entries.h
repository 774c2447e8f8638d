/* Names the way by which a thread entered the kernel, for a stack with none of its frames. */
#ifndef PROFD_INGEST_KERNEL_ENTRIES_H
#define PROFD_INGEST_KERNEL_ENTRIES_H

#include "daemon/unwind/space.h"
#include "schema/wire.h"

/* Such as "[syscall read]" or "[page fault]". NULL if the sample does not say. */
const char *kernel_entry_name(struct space *space, const struct wire_stack *sample);

#endif
