/* Buffers an export's bytes, compresses them and hands them to its sink. */
#include "daemon/export/output.h"

#include <errno.h>
#include <math.h>

enum {
    LEVEL = 1,                  /* the viewer is usually on this machine: speed matters most */
    GZIP_WINDOW_BITS = 15 + 16, /* the 16 asks for a gzip wrapper */
    GZIP_MEMORY_LEVEL = 8,
};

struct output *output_new(const struct export_sink *sink, struct model_progress progress)
{
    struct output *output = memory_new(sizeof *output);

    output->sink = *sink;
    output->progress = progress;
    if (sink->encoding == EXPORT_GZIP &&
        deflateInit2(&output->gzip, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        output->stopped = -ENOMEM;
    if (sink->encoding == EXPORT_ZSTD) {
        output->zstd = ZSTD_createCCtx();
        if (output->zstd)
            ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_compressionLevel, LEVEL);
        else
            output->stopped = -ENOMEM;
    }
    return output;
}

static void deliver(struct output *output, const void *bytes, size_t size)
{
    if (size && !output->stopped)
        output->stopped = output->sink.write(output->sink.context, bytes, size);
}

static void flush_gzip(struct output *output, bool last)
{
    z_stream *stream = &output->gzip;

    stream->next_in = (Bytef *)output->buffer;
    stream->avail_in = (uInt)output->used;
    do {
        stream->next_out = (Bytef *)output->packed;
        stream->avail_out = sizeof output->packed;
        deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
        deliver(output, output->packed, sizeof output->packed - stream->avail_out);
    } while (!stream->avail_out);
}

static void flush_zstd(struct output *output, bool last)
{
    ZSTD_inBuffer in = {output->buffer, output->used, 0};
    size_t left;

    do {
        ZSTD_outBuffer out = {output->packed, sizeof output->packed, 0};
        left = ZSTD_compressStream2(output->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            output->stopped = -ENOMEM;
        deliver(output, output->packed, out.pos);
    } while (!output->stopped && (last ? left != 0 : in.pos < in.size));
}

static void flush(struct output *output, bool last)
{
    if (output->sink.encoding == EXPORT_PLAIN || output->stopped)
        deliver(output, output->buffer, output->used);
    else if (output->sink.encoding == EXPORT_GZIP)
        flush_gzip(output, last);
    else
        flush_zstd(output, last);
    output->used = 0;
}

int output_finish(struct output *output)
{
    flush(output, true);
    int result = output->stopped;
    if (output->sink.encoding == EXPORT_GZIP)
        deflateEnd(&output->gzip);
    ZSTD_freeCCtx(output->zstd);
    free(output);
    return result;
}

bool output_advance(struct output *output, size_t done, size_t total)
{
    if (!output->stopped && output->progress.on_progress)
        output->stopped =
            output->progress.on_progress(output->progress.context, (double)done / (double)total);
    return !output->stopped;
}

void output_spill(struct output *output, const char *bytes, size_t size)
{
    while (size) {
        size_t part = MIN(size, OUTPUT_BUFFER_SIZE - output->used);
        memcpy(output->buffer + output->used, bytes, part);
        output->used += part;
        bytes += part;
        size -= part;
        if (output->used == OUTPUT_BUFFER_SIZE)
            flush(output, false);
    }
}

void output_number(struct output *output, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *at = end;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    output_bytes(output, at, (size_t)(end - at));
}

void output_index(struct output *output, uint64_t number, const char *none)
{
    if (number)
        output_number(output, number - 1);
    else
        output_text(output, none);
}

void output_ms(struct output *output, uint64_t ns)
{
    char fraction[7] = {'.'};
    size_t length = 1;

    output_number(output, ns / 1000000);
    for (uint32_t rest = (uint32_t)(ns % 1000000); rest; rest = rest % 100000 * 10)
        fraction[length++] = (char)('0' + rest / 100000);
    if (length > 1)
        output_bytes(output, fraction, length);
}

void output_real(struct output *output, double value)
{
    if (fabs(value) < 0x1p53 && value == trunc(value)) {
        output_text(output, value < 0 ? "-" : "");
        output_number(output, (uint64_t)fabs(value));
    } else {
        /* JSON has no infinity, which the difference of two finite numbers can be. */
        output_json_take(output, json_real(fmax(fmin(value, 1e308), -1e308)));
    }
}

static int on_json(const char *bytes, size_t size, void *output)
{
    output_bytes(output, bytes, size);
    return 0;
}

static void dump(struct output *output, json_t *json, size_t flags)
{
    flags |= JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(OUTPUT_DIGITS);
    /* jansson gives NULL for what JSON cannot hold; leaving it out would shift what follows. */
    if (json_dump_callback(json, on_json, output, flags) != 0 && !output->stopped)
        output->stopped = -EILSEQ;
    json_decref(json);
}

void output_json_take(struct output *output, json_t *json)
{
    dump(output, json, 0);
}

void output_members_take(struct output *output, json_t *json)
{
    dump(output, json, JSON_EMBED);
}

void output_strings(struct output *output, const struct intern *strings)
{
    output_text(output, "[");
    for (size_t i = 0; i < strings->texts.count; i++) {
        output_comma(output, i);
        output_json_take(output, json_string(strings->texts.items[i]));
    }
    output_text(output, "]");
}
