/* Whose code a function is, so that a short answer can leave out what says least. */
#ifndef PROFD_MODEL_ROLES_H
#define PROFD_MODEL_ROLES_H

#include "daemon/model/names.h"

enum role {
    ROLE_SYSTEM,   /* the kernel and the C library */
    ROLE_PLUMBING, /* a language's standard library or runtime, inlined or not */
    ROLE_LIBRARY,  /* any other shared library */
    ROLE_OWN,
};

enum role role_of(const struct names *names, uint32_t function);

/* Whether all of the path only starts a process or a thread, as _start and start_thread do. */
bool role_is_startup(const struct names *names, uint32_t path);

#endif
