/* States from switch records, which an engine passes to the ledgers as they come. */
#ifndef PROFD_STATES_SWITCHES_H
#define PROFD_STATES_SWITCHES_H

#include "client/tasks/sources.h"

extern const struct state_source switches_source;

#endif
