/* Says where the figures of several runs cannot be taken at face value. */
#ifndef PROFD_MODEL_STAT_CHECKS_H
#define PROFD_MODEL_STAT_CHECKS_H

#include <jansson.h>

#include "daemon/model/stat.h"

/* An array of sentences. */
json_t *stat_warnings_new(const struct stat_runs *stat);

#endif
