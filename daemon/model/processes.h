/* Puts the model's processes and threads together from what was collected by id. */
#ifndef PROFD_MODEL_PROCESSES_H
#define PROFD_MODEL_PROCESSES_H

#include "daemon/model/causes.h"
#include "daemon/model/slices.h"
#include "daemon/model/tracks.h"

/* The lives are joined, and the others finished. Takes the slices and the markers. */
void processes_assemble(struct causes *causes, const struct lives *lives, struct slices *slices,
                        struct markers *markers, const struct tracks *tracks);

#endif
