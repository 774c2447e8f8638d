/* Buffers an export's bytes, compresses them and hands them to its sink. */
#ifndef PROFD_EXPORT_OUTPUT_H
#define PROFD_EXPORT_OUTPUT_H

#include <jansson.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "daemon/export/sink.h"
#include "daemon/model/model.h"

enum {
    OUTPUT_BUFFER_SIZE = 128 << 10,
    OUTPUT_DIGITS = 15, /* of a real: nanoseconds in days of milliseconds, and no binary dust */
};

struct output {
    struct export_sink sink;
    struct model_progress progress;
    int stopped; /* why; from then on all that is written is dropped */
    size_t used;
    char buffer[OUTPUT_BUFFER_SIZE], packed[OUTPUT_BUFFER_SIZE];
    z_stream gzip;
    ZSTD_CCtx *zstd;
};

struct output *output_new(const struct export_sink *sink, struct model_progress progress);
/* Ends the stream and frees it. Returns 0, or why it stopped. */
int output_finish(struct output *output);

/* Reports progress. False once there is no point in going on. */
bool output_advance(struct output *output, size_t done, size_t total);

void output_spill(struct output *output, const char *bytes, size_t size);

static inline void output_bytes(struct output *output, const void *bytes, size_t size)
{
    if (size > OUTPUT_BUFFER_SIZE - output->used) {
        output_spill(output, bytes, size);
    } else if (size) {
        memcpy(output->buffer + output->used, bytes, size);
        output->used += size;
    }
}

static inline void output_text(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

/* What comes before an item of a list: nothing for the first. */
static inline void output_comma(struct output *output, size_t index)
{
    if (index)
        output_text(output, ",");
}

void output_number(struct output *output, uint64_t number);
/* number - 1, where 0 stands for none and is written as the given text. */
void output_index(struct output *output, uint64_t number, const char *none);
void output_real(struct output *output, double value);
/* As milliseconds, exactly. */
void output_ms(struct output *output, uint64_t ns);

/* These take the reference. The second leaves out the outer braces or brackets. */
void output_json_take(struct output *output, json_t *json);
void output_members_take(struct output *output, json_t *json);

/* A JSON array. */
void output_strings(struct output *output, const struct intern *strings);

#endif
