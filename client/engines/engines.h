/* The list of engines. */
#ifndef PROFD_ENGINES_ENGINES_H
#define PROFD_ENGINES_ENGINES_H

#include "client/tasks/sources.h"

const struct engine *engines_find(const struct sampler_target *target);

#endif
