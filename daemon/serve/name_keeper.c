/* Names the addresses in large binaries while they are recorded. */
#include "daemon/serve/name_keeper.h"

#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/model/saved_names.h"
#include "daemon/store/catalog.h"

#define REST_LEAST_NS (2 * CLOCK_SECOND)

enum {
    REST_OVER_WORK = 200,
    BINARIES_MAX = 128, /* each holds a descriptor */
};

struct named {
    struct binary *binary;
    char *path;
    VEC(uint64_t) addresses; /* under the lock */
    size_t saved;            /* of those; the thread's own */
};

struct name_keeper {
    struct binary_cache *cache;
    struct symbolizer *symbolizer;
    char *folder;
    pthread_t thread; /* from the first binary on */

    pthread_mutex_t lock;
    pthread_cond_t news;
    struct named binaries[BINARIES_MAX];
    size_t count;
    bool ending;
};

struct name_keeper *name_keeper_new(struct binary_cache *cache, const char *data,
                                    const char *recording)
{
    struct name_keeper *keeper = memory_new(sizeof *keeper);
    pthread_condattr_t monotonic;

    *keeper = (struct name_keeper){.cache = cache,
                                   .symbolizer = symbolizer_new(cache, NULL),
                                   .folder = store_recording_folder_new(data, recording),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&keeper->news, &monotonic);
    return keeper;
}

/* The symbolizer then holds its tables, so the file may be overwritten as soon as it has run. */
static void read_ahead(struct name_keeper *keeper, const struct named *named)
{
    struct symbols *symbols =
        symbols_open(keeper->symbolizer, binary_id(named->binary), named->path);
    struct symbolize_result result;

    /* No symbol covers this address, so the unwind table is read too. */
    if (symbols)
        symbols_lookup(symbols, 0, &result);
    symbols_close(symbols);
    binary_cache_link(keeper->cache, binary_id(named->binary), named->path);
}

/* Called with the lock, and lets go of it meanwhile. */
static void save(struct name_keeper *keeper, struct named *named)
{
    const char *id = binary_id(named->binary);
    char *file = store_names_path_new(keeper->folder, id);
    size_t count = named->addresses.count;
    uint64_t *addresses =
        count ? memory_copy(named->addresses.items, count * sizeof *addresses) : NULL;
    bool is_last = keeper->ending;

    pthread_mutex_unlock(&keeper->lock);
    if (count && (count > named->saved || access(file, F_OK))) {
        binary_cache_link(keeper->cache, id, named->path);
        if (!saved_names_extend(keeper->folder, keeper->symbolizer, id, named->path, addresses,
                                count))
            named->saved = count;
        else if (is_last)
            binary_cache_want(keeper->cache, named->binary);
    }
    free(addresses);
    free(file);
    pthread_mutex_lock(&keeper->lock);
}

static void *run(void *context)
{
    struct name_keeper *keeper = context;
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + REST_LEAST_NS;
    size_t read = 0;

    pthread_mutex_lock(&keeper->lock);
    for (bool is_last = false; !is_last;) {
        if (read < keeper->count) {
            pthread_mutex_unlock(&keeper->lock);
            read_ahead(keeper, &keeper->binaries[read++]);
            pthread_mutex_lock(&keeper->lock);
        } else if (keeper->ending || clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            is_last = keeper->ending;
            for (size_t i = 0; i < read; i++)
                save(keeper, &keeper->binaries[i]);
            uint64_t work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
            due_ns = clock_ns(CLOCK_MONOTONIC) + MAX(REST_LEAST_NS, REST_OVER_WORK * work_ns);
        } else {
            struct timespec due = {(time_t)(due_ns / CLOCK_SECOND), (long)(due_ns % CLOCK_SECOND)};
            pthread_cond_timedwait(&keeper->news, &keeper->lock, &due);
        }
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

/* By ID, since the cache may since have been given a better file with that ID. */
static struct named *find(struct name_keeper *keeper, const struct binary *binary)
{
    for (size_t i = 0; i < keeper->count; i++)
        if (!strcmp(binary_id(keeper->binaries[i].binary), binary_id(binary)))
            return &keeper->binaries[i];
    return NULL;
}

bool name_keeper_admit(struct name_keeper *keeper, struct binary *binary)
{
    if (find(keeper, binary))
        return true;
    char *path =
        keeper->count < BINARIES_MAX ? binary_cache_place_new(keeper->cache, binary) : NULL;
    if (!path || (!keeper->count && pthread_create(&keeper->thread, NULL, run, keeper))) {
        free(path);
        return false;
    }
    pthread_mutex_lock(&keeper->lock);
    keeper->binaries[keeper->count++] =
        (struct named){.binary = binary_retain(binary), .path = path};
    pthread_cond_signal(&keeper->news);
    pthread_mutex_unlock(&keeper->lock);
    return true;
}

void name_keeper_add(struct name_keeper *keeper, struct binary *binary, uint64_t address)
{
    struct named *named = find(keeper, binary);

    pthread_mutex_lock(&keeper->lock);
    vec_push(&named->addresses, address);
    pthread_mutex_unlock(&keeper->lock);
}

void name_keeper_free(struct name_keeper *keeper)
{
    if (!keeper)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->ending = true;
    pthread_cond_signal(&keeper->news);
    pthread_mutex_unlock(&keeper->lock);
    if (keeper->count)
        pthread_join(keeper->thread, NULL);
    symbolizer_free(keeper->symbolizer);
    for (struct named *named = keeper->binaries; named < keeper->binaries + keeper->count;
         named++) {
        binary_release(named->binary);
        free(named->path);
        vec_free(&named->addresses);
    }
    free(keeper->folder);
    free(keeper);
}
