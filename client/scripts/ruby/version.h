/* The versions of CRuby whose frames can be read. */
#ifndef PROFD_SCRIPTS_RUBY_VERSION_H
#define PROFD_SCRIPTS_RUBY_VERSION_H

#include <stdbool.h>

#define RUBY_KNOWN_VERSIONS "3.1 to 3.4"

/* Takes the start of ruby_api_version. */
static inline bool ruby_version_is_known(const int version[2])
{
    return version[0] == 3 && version[1] >= 1 && version[1] <= 4;
}

#endif
