/* Says which files lack names where it matters, and what would give them. */
#ifndef PROFD_MODEL_NAME_NOTES_H
#define PROFD_MODEL_NAME_NOTES_H

#include "daemon/model/metrics.h"
#include "daemon/model/names.h"

/* Adds to an array a sentence for each of the few files under which much of a time metric lies. */
void name_notes_add(json_t *notes, const struct names *names, const struct metric *metric);

#endif
