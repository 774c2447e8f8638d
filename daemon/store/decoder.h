/* Turns a segment's entries back into events, with the numbers of a replay's tables. */
#ifndef PROFD_STORE_DECODER_H
#define PROFD_STORE_DECODER_H

#include "daemon/store/format.h"

/* Zeroed but for `tables`, it is at the start of a segment. */
struct store_decoder {
    struct store_tables *tables;
    struct map strings, origins, frames, stacks; /* from the segment's numbers to the tables' */
    uint64_t top_frame, top_stack;
    struct store_context context;
};

/* Does nothing with an entry that is no definition. */
void store_decode_definition(struct store_decoder *decoder, uint64_t type,
                             struct bytes_reader *body);

/* Good until the next call. NULL if it is malformed, or of a type from a later release. */
const struct store_event *store_decode_record(struct store_decoder *decoder, uint64_t type,
                                              struct bytes_reader *body);

void store_decoder_next_frame(struct store_decoder *decoder);
/* Frees what it holds, which leaves it ready for another segment. */
void store_decoder_end_segment(struct store_decoder *decoder);

#endif
