/* Brings a thread's sleeps and the lock waits that the program reported into agreement. */
#ifndef PROFD_MODEL_LOCK_WAITS_H
#define PROFD_MODEL_LOCK_WAITS_H

#include "daemon/model/causes.h"

/*
 * A sleep inside a lock wait is Lock, and may lend it its stack. Then each marker of a lock wait or
 * a sleep is split where its peer changed.
 */
void lock_waits_match(struct causes *causes, uint32_t pid, struct model_thread *thread);

/* Whether this name of a lock only says its type, which is all that the preload library knows. */
bool lock_waits_is_type(const char *name);

#endif
