/* Changes to what recordings there are and what keeps them. */
#include "daemon/serve/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

int ledger_lock(const char *data)
{
    int lock = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (lock >= 0 && flock(lock, LOCK_EX) < 0 && errno == EINTR)
        continue;
    return lock;
}

void ledger_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* closing would not do it while a forked child has the descriptor */
    close(lock);
}

int ledger_enter(const char *data, const struct wire_hello *hello, struct error *error)
{
    struct store_meta meta = {.pid = hello->pid,
                              .start_ns = hello->time_ns,
                              .start_wall_ns = hello->wall_ns,
                              .end_ns = hello->time_ns,
                              .interval_ns = hello->interval_ns,
                              .cpu_time = hello->flags & WIRE_HELLO_CPU_TIME,
                              .keep = hello->flags & WIRE_HELLO_KEEP};

    memcpy(meta.id, hello->recording, sizeof meta.id);
    memcpy(meta.name, hello->name, sizeof meta.name);
    int status = store_recording_create(data, &meta, error);
    return status == -EEXIST ? 0 : status;
}

static bool merge(struct store_trigger *into, const struct store_trigger *other)
{
    if (other->from_ns > into->to_ns || into->from_ns > other->to_ns)
        return false;
    uint64_t from_ns = other->from_ns < into->from_ns ? other->from_ns : into->from_ns;
    uint64_t to_ns = other->to_ns > into->to_ns ? other->to_ns : into->to_ns;
    if (other->duration_ns > into->duration_ns)
        *into = *other;
    into->from_ns = from_ns;
    into->to_ns = to_ns;
    return true;
}

bool ledger_add_trigger(struct store_meta *meta, const struct store_trigger *trigger)
{
    vec_push(&meta->triggers, *trigger);
    if (meta->triggers.count <= LEDGER_TRIGGERS_MAX)
        return false;

    struct store_trigger *items = meta->triggers.items;
    size_t last = --meta->triggers.count, gone = last;
    while (gone > 0 && !merge(&items[gone - 1], &items[gone]))
        gone--;
    memmove(&items[gone], &items[gone + 1], (last - gone) * sizeof *items);
    return gone == 0;
}

int ledger_add_news(const char *data, const struct store_meta *news, struct error *error)
{
    struct store_meta meta;
    bool dropped = false;
    int lock = ledger_lock(data);

    int status = store_recording_load(data, news->id, &meta, error);
    if (status == 0) {
        meta.samples += news->samples;
        meta.lost += news->lost;
        meta.keep |= news->keep;
        vec_each (trigger, &news->triggers)
            dropped |= ledger_add_trigger(&meta, trigger);
        status = store_recording_save(data, &meta, error);
        store_meta_free(&meta);
    }
    ledger_unlock(lock);
    return status < 0 ? status : dropped;
}

int ledger_pin(const char *data, const char *prefix, bool pinned, char id[WIRE_ID_SIZE],
               struct error *error)
{
    struct store_meta meta;
    int lock = ledger_lock(data);

    int status = store_recording_find(data, prefix, &meta, error);
    if (status == 0) {
        memcpy(id, meta.id, sizeof meta.id);
        meta.pinned = pinned;
        status = store_recording_save(data, &meta, error);
        store_meta_free(&meta);
    }
    ledger_unlock(lock);
    return status;
}

int ledger_delete(const char *data, const char *prefix, char id[WIRE_ID_SIZE], struct error *error)
{
    struct store_meta meta;
    int lock = ledger_lock(data);

    int status = store_recording_find(data, prefix, &meta, error);
    if (status == 0) {
        memcpy(id, meta.id, sizeof meta.id);
        status = store_recording_delete(data, id, error);
        store_meta_free(&meta);
    }
    ledger_unlock(lock);
    return status;
}
