/* States from the threads' clocks, read again and again, where there are no switch records. */
#ifndef PROFD_STATES_POLLING_H
#define PROFD_STATES_POLLING_H

#include "client/tasks/sources.h"

extern const struct state_source polling_source;

#endif
