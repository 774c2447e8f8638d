/* What a stored recording lacks, in sentences for a person. */
#ifndef PROFD_STORE_LOSSES_H
#define PROFD_STORE_LOSSES_H

#include "daemon/store/meta.h"
#include "daemon/store/segment.h"

/*
 * All that the meta and the ends of the segments show, for one small read of each. A damaged block
 * inside a segment is left to the replay, which reports a gap. Free the list with vec_free.
 */
void store_losses_find(const char *folder, const struct store_meta *meta,
                       struct store_losses *losses);

/* The same for segments that were loaded after the meta was. */
void store_losses_among(const struct store_segments *segments, const struct store_meta *meta,
                        struct store_losses *losses);

/* Reads one whole segment, and adds a loss if a block of it is damaged. */
void store_losses_verify(const char *folder, const struct store_segment *segment,
                         struct store_losses *losses);

#endif
