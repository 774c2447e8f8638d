/* The CRuby in this process, as a runtime. */
#ifndef PROFD_SCRIPTS_RUBY_INSIDE_H
#define PROFD_SCRIPTS_RUBY_INSIDE_H

#include "client/include/profd.h"

/* False if there is none that can be read. */
bool ruby_find_inside(struct profd_runtime *runtime);

#endif
