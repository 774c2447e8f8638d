/* Turns records into the entries of a segment's open frame. */
#ifndef PROFD_STORE_ENCODER_H
#define PROFD_STORE_ENCODER_H

#include "daemon/store/dictionary.h"
#include "daemon/store/format.h"

/* A zeroed one is at the start of a segment. */
struct store_encoder {
    struct bytes entries, body;
    struct store_dictionary dictionary;
    struct store_context context;
};

void store_encode_record(struct store_encoder *encoder, const struct store_record *record);
void store_encode_hold(struct store_encoder *encoder, uint64_t hold,
                       const struct store_record *record);
void store_encode_release(struct store_encoder *encoder, enum store_entry_type type, uint64_t hold);

/* Both empty the entries. */
void store_encoder_next_frame(struct store_encoder *encoder);
void store_encoder_next_segment(struct store_encoder *encoder);

void store_encoder_free(struct store_encoder *encoder);

#endif
