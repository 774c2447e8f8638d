/* Encodes pprof's profile.proto. Every table holds only what is used, with ids from 1 in order. */
#ifndef PROFD_EXPORT_PPROF_ENCODER_H
#define PROFD_EXPORT_PPROF_ENCODER_H

#include "daemon/base/bytes.h"
#include "daemon/export/job.h"
#include "daemon/export/pprof_rows.h"

struct pprof_encoder {
    struct output *output; /* NULL to count the bytes and no more */
    size_t size;
    struct intern strings;
    struct bytes top, message, inner;          /* a field of the profile, of that, and of that */
    struct map mappings, locations, functions; /* a recording and its own number -> an id */
};

void pprof_encoder_begin(struct pprof_encoder *encoder, const struct export *export,
                         struct output *output);
void pprof_encoder_comment(struct pprof_encoder *encoder, const char *text);

/* Its quality and warnings. It comes before the recording's rows. */
void pprof_encoder_recording(struct pprof_encoder *encoder, struct names *names,
                             uint32_t recording);
void pprof_encoder_rows(struct pprof_encoder *encoder, const struct pprof_rows *rows);

/* Frees it, and gives the profile's size. */
size_t pprof_encoder_end(struct pprof_encoder *encoder);

#endif
