/* Writes what a marker holds, as its store_marker_kind describes it. */
#ifndef PROFD_EXPORT_PAYLOAD_H
#define PROFD_EXPORT_PAYLOAD_H

#include "daemon/export/output.h"

/* The members of a JSON object, but for the stack. */
void payload_write(struct output *output, const struct model *model,
                   const struct model_marker *marker);
/* Just what labels a zone's bar among the nested ones. */
void payload_write_nested(struct output *output, const struct model *model,
                          const struct model_marker *zone);

#endif
