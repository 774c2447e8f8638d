/* Turns the streams of one recording into its log. Used by one thread at a time. */
#ifndef PROFD_INGEST_INGEST_H
#define PROFD_INGEST_INGEST_H

#include "daemon/base/error.h"
#include "daemon/binary/cache.h"
#include "daemon/ingest/options.h"
#include "daemon/store/writer.h"
#include "schema/wire.h"

struct ingest;
struct ingest_stream;

/*
 * Reads the record that opens a connection. Returns its size, 0 if more bytes are needed, or a
 * negative errno. The ID is then valid, the name ends with a NUL, and what a first client leaves
 * unsaid is filled in. Safe on any thread.
 */
int ingest_read_hello(const void *bytes, size_t size, struct wire_hello *hello,
                      struct error *error);

/* Borrows the writer and the cache. */
struct ingest *ingest_new(struct store_writer *writer, struct binary_cache *cache,
                          const struct ingest_options *options);
/* Drains the zone rings and writes how everything ended. End the streams first. */
void ingest_free(struct ingest *ingest);

/* For a sampler or a trace connection. peer_pid is from SO_PEERCRED. */
struct ingest_stream *ingest_stream_new(struct ingest *ingest, const struct wire_hello *hello,
                                        int peer_pid);

/* Takes a descriptor. Give it no later than the bytes that it came with. */
void ingest_stream_take_fd(struct ingest_stream *stream, int fd);

/* The next bytes after the hello, cut anywhere. After a failure, end the stream. */
int ingest_stream_feed(struct ingest_stream *stream, const void *bytes, size_t size,
                       struct error *error);

/* True if there is new advice to send back to the client. */
bool ingest_stream_advice(struct ingest_stream *stream, struct wire_advice *advice);

/* Frees the stream. False if a sampler left without a goodbye: after an exec it will be back. */
bool ingest_stream_end(struct ingest_stream *stream);

/* Drains the zone and heap rings. Returns the milliseconds until it is due again, or -1. */
int ingest_poll(struct ingest *ingest);

/* Appends the quality figures that have built up. Call it before store_seal. */
void ingest_flush(struct ingest *ingest);

/* Since ingest_new, by enum store_figure. */
const uint64_t *ingest_figures(const struct ingest *ingest);

#endif
