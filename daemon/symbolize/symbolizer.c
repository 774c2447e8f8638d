/* Keeps the names of recently used binaries, so that a reload does not read them again. */
#include "daemon/symbolize/symbolize.h"

#include "daemon/symbolize/lost_binary.h"
#include "daemon/symbolize/symbols.h"

enum {
    IDLE_COUNT_MAX = 64,
    IDLE_BYTES_MAX = 128 << 20, /* the one used last stays, whatever its size */
};

struct symbolizer {
    struct binary_cache *cache;
    struct settings settings;
    pthread_mutex_t lock;
    VEC(struct symbols *) all; /* the one used longest ago first */
};

struct symbolizer *symbolizer_new(struct binary_cache *cache,
                                  const struct symbolize_options *options)
{
    struct symbolizer *symbolizer = memory_new(sizeof *symbolizer);
    *symbolizer = (struct symbolizer){.cache = cache, .lock = PTHREAD_MUTEX_INITIALIZER};
    settings_init(&symbolizer->settings, options);
    return symbolizer;
}

static struct symbols *take_out(struct symbolizer *symbolizer, size_t index)
{
    struct symbols **at = &symbolizer->all.items[index], *symbols = *at;
    memmove(at, at + 1, (--symbolizer->all.count - index) * sizeof(struct symbols *));
    return symbols;
}

static void discard(struct symbolizer *symbolizer, size_t index)
{
    struct symbols *symbols = take_out(symbolizer, index);
    symbols_unload(symbols);
    free(symbols);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    while (symbolizer->all.count)
        discard(symbolizer, symbolizer->all.count - 1);
    vec_free(&symbolizer->all);
    settings_free(&symbolizer->settings);
    free(symbolizer);
}

bool symbolizer_maps_sources(const struct symbolizer *symbolizer)
{
    return symbolizer->settings.source_maps.count;
}

struct binary *symbolizer_find_binary(struct symbolizer *symbolizer, const char *id,
                                      const char *path)
{
    return binary_cache_find(symbolizer->cache, id)
               ?: lost_binary_find(symbolizer->cache, &symbolizer->settings, id, path);
}

static struct symbols *claim(struct symbolizer *symbolizer, uint64_t version)
{
    struct symbols *symbols = NULL;

    pthread_mutex_lock(&symbolizer->lock);
    for (size_t i = 0; !symbols && i < symbolizer->all.count; i++)
        if (symbolizer->all.items[i]->version == version)
            symbols = take_out(symbolizer, i);
    if (!symbols) {
        symbols = memory_new(sizeof *symbols);
        *symbols = (struct symbols){.owner = symbolizer,
                                    .settings = &symbolizer->settings,
                                    .version = version,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    symbols->users++;
    vec_push(&symbolizer->all, symbols);
    pthread_mutex_unlock(&symbolizer->lock);
    return symbols;
}

struct symbols *symbols_open(struct symbolizer *symbolizer, const char *id, const char *path)
{
    struct binary *binary = symbolizer_find_binary(symbolizer, id, path);
    if (!binary)
        return NULL;
    struct symbols *symbols = claim(symbolizer, binary_version(binary));
    char *origin = binary_cache_origin_new(symbolizer->cache, id);
    bool has_path = path && *path == '/' && !(origin && !strcmp(origin, path));
    const char *paths[] = {path, origin, NULL};

    pthread_mutex_lock(&symbols->lock);
    bool loaded = symbols_load(symbols, binary, paths + !has_path);
    pthread_mutex_unlock(&symbols->lock);
    free(origin);
    binary_release(binary);
    if (!loaded)
        symbols_close(symbols);
    return loaded ? symbols : NULL;
}

/* About what it holds in memory. Nobody is using it. */
static uint64_t weight_of(const struct symbols *symbols)
{
    return symbols->table.names.count +
           symbols->table.symbols.count * sizeof(struct symtab_symbol) +
           dwarf_index_weight(symbols->dwarf);
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    struct symbolizer *symbolizer = symbols->owner;
    uint64_t bytes = 0;
    size_t count = 0;

    pthread_mutex_lock(&symbolizer->lock);
    symbols->users--;
    for (size_t i = symbolizer->all.count; i--;) {
        const struct symbols *other = symbolizer->all.items[i];
        if (other->users)
            continue;
        uint64_t weight = weight_of(other);
        if (count && (count == IDLE_COUNT_MAX || bytes + weight > IDLE_BYTES_MAX)) {
            discard(symbolizer, i);
        } else {
            bytes += count++ ? weight : 0;
        }
    }
    pthread_mutex_unlock(&symbolizer->lock);
}
