/* An export as its writers see it. */
#ifndef PROFD_EXPORT_JOB_H
#define PROFD_EXPORT_JOB_H

#include "daemon/export/export.h"
#include "daemon/export/output.h"
#include "daemon/export/rows.h"

struct export
{
    struct export_options options;
    VEC(struct model *) models; /* exactly one, but for pprof */
    struct rows_plan plan;      /* for the viewer's formats */
    char *thinned;
    json_t *notes;
};

/* As names_new, and it adds to the notes what they lack. */
struct names *export_names_new(const struct export *export, const struct model *model);

typedef void export_writer(const struct export *export, struct output *output);
export_writer gecko_write, processed_write, pprof_write, folded_write, flame_graph_write,
    archive_write;

/* The address at which a binary is said to be mapped. Real ones may collide, so it is made up. */
static inline uint64_t export_base_address(uint32_t origin)
{
    return (uint64_t)origin << 32;
}

#endif
