/* Names for addresses in binaries: function, file, line and inlined calls. */
#ifndef PROFD_SYMBOLIZE_SYMBOLIZE_H
#define PROFD_SYMBOLIZE_SYMBOLIZE_H

#include <stddef.h>

#include "daemon/base/error.h"
#include "daemon/binary/cache.h"
#include "daemon/symbolize/library_name.h"
#include "daemon/symbolize/missing_names.h"

enum {
    SYMBOLIZE_DEPTH_MAX = 32
};

struct symbolize_options {
    const char *const *symbol_folders; /* searched for debug files; NULL-terminated, or NULL */
    const char *const *source_maps;    /* "FROM=TO" path prefixes; NULL-terminated, or NULL */
    bool debuginfod;
};

struct symbolize_call {
    const char *function; /* demangled; NULL if there is no symbol */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* being run; 0 if unknown */
    uint32_t first_line;  /* of the function; 0 if unknown */
};

struct symbolize_result {
    uint64_t function_start; /* from the symbol, else the unwind table, else the address itself */
    uint64_t function_size;  /* 0 if unknown */
    enum missing_names missing;
    size_t depth;                                     /* at least 1 */
    struct symbolize_call calls[SYMBOLIZE_DEPTH_MAX]; /* the real function, then those inlined */
};

/* Caches the names of recently used binaries, within a bound. Safe on any thread. */
struct symbolizer;

/* The names of one binary. Safe on any thread. */
struct symbols;

/* Copies the options, which may be NULL. */
struct symbolizer *symbolizer_new(struct binary_cache *cache,
                                  const struct symbolize_options *options);
void symbolizer_free(struct symbolizer *symbolizer); /* takes NULL */
bool symbolizer_maps_sources(const struct symbolizer *symbolizer);

/* A new reference to the copy of a binary, or to the same build elsewhere. path may be NULL. */
struct binary *symbolizer_find_binary(struct symbolizer *symbolizer, const char *id,
                                      const char *path);

/* NULL if the binary is nowhere. path, as recorded, helps to find it and its debug file. */
struct symbols *symbols_open(struct symbolizer *symbolizer, const char *id, const char *path);
void symbols_close(struct symbols *symbols); /* takes NULL */

/* Strings are valid UTF-8, and last until symbols_close. */
void symbols_lookup(struct symbols *symbols, uint64_t address, struct symbolize_result *result);

/* Whether a lookup might say more than one did in another copy of this build. Reads no table. */
bool symbols_may_improve(struct symbols *symbols, const struct symbolize_result *result);

/*
 * The text of a source file, as valid UTF-8, if the debug info names that file at the address and
 * it has not changed since the build. Else NULL, with the reason.
 */
char *symbols_source_new(struct symbols *symbols, uint64_t address, const char *file,
                         struct error *error);

/* The text of a script, unless it has changed since that time on the wall clock. Else NULL. */
char *symbolize_script_source_new(const char *path, uint64_t wall_ns);

#endif
