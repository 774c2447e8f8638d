/*
 * Sums a program's samples by site, and stores each site's level as a span of time. The changes of
 * one period make one step, or two if it had a peak, so the log grows with time and not with
 * samples.
 */
#include "daemon/ingest/heap/account.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/base/clock.h"

#define PERIOD_NS CLOCK_MS

enum {
    SITES_MAX = 1 << 16
};

struct heap_site {
    uint64_t hash;
    struct heap_site *next; /* with the same hash */
    struct heap_levels now;
    struct heap_levels at_peak; /* if it has changed since the peak of this serial */
    uint64_t peak_serial;
    bool is_changed;
    struct store_record stored; /* owns its frames */
    struct store_hold *hold;
};

struct heap_amount heap_amount_of(uint64_t bytes, uint64_t interval)
{
    double chance = interval > 1 && bytes ? -expm1(-(double)bytes / (double)interval) : 1;
    double weight = (double)bytes / chance;

    return (struct heap_amount){(uint64_t)llround(weight),
                                (uint64_t)llround(STORE_HEAP_BLOCK / chance),
                                weight * weight * (1 - chance)};
}

static void increase(struct heap_amount *sum, struct heap_amount part)
{
    sum->bytes += part.bytes;
    sum->blocks += part.blocks;
    sum->variance += part.variance;
}

static void decrease(struct heap_amount *sum, struct heap_amount part)
{
    sum->bytes -= part.bytes;
    sum->blocks -= part.blocks;
    sum->variance = sum->blocks ? fmax(sum->variance - part.variance, 0) : 0;
}

static void put_amount(uint64_t *values, struct heap_amount amount)
{
    values[STORE_AMOUNT_BYTES] = amount.bytes;
    values[STORE_AMOUNT_BLOCKS] = amount.blocks;
    values[STORE_AMOUNT_ERROR] = (uint64_t)llround(sqrt(amount.variance));
}

/* Holds the record in place of `stored`, which ends where it begins. NULL only ends that. */
static void replace_span(struct store_writer *writer, struct store_hold **hold,
                         struct store_record *stored, const struct store_record *next,
                         uint64_t time_ns)
{
    struct store_record ended = *stored;
    bool was_held = *hold;

    /* An append may seal a block, which must have both. */
    store_release(writer, hold);
    if (next)
        store_hold(writer, hold, next);
    ended.duration_ns = time_ns - ended.time_ns;
    if (was_held)
        store_append(writer, &ended);
    if (next)
        *stored = *next;
}

static void store_site(struct heap_account *account, struct heap_site *site,
                       struct heap_levels levels)
{
    struct store_record next = site->stored;

    next.time_ns = account->stored.time_ns;
    put_amount(next.values + STORE_HEAP_LIVE, levels.live);
    put_amount(next.values + STORE_HEAP_SITE_ALLOCATED, levels.allocated);
    replace_span(account->writer, &site->hold, &site->stored, levels.live.blocks ? &next : NULL,
                 next.time_ns);
    if (!levels.live.blocks && levels.allocated.blocks)
        store_append(account->writer, &next);
    decrease(&site->now.allocated, levels.allocated);
}

static void store_total(struct heap_account *account, struct heap_amount live, uint64_t time_ns)
{
    struct store_record next = {.type = STORE_HEAP,
                                .pid = account->pid,
                                .time_ns = MAX(time_ns, account->stored.time_ns + 1)};

    memcpy(next.values, account->figures, sizeof next.values);
    next.values[STORE_HEAP_PROGRAM] = account->start_ns;
    put_amount(next.values + STORE_HEAP_LIVE, live);
    replace_span(account->writer, &account->hold, &account->stored, &next, next.time_ns);
}

static void free_site(struct heap_site *site)
{
    for (size_t i = 0; i < site->stored.frame_count; i++)
        store_origin_release(site->stored.frames[i].origin);
    free((struct store_frame *)site->stored.frames);
    free(site);
}

static void forget_site(struct heap_account *account, struct heap_site *site)
{
    struct heap_site *first = map_get_pointer(&account->sites, site->hash), **link = &first;

    while (*link && *link != site)
        link = &(*link)->next;
    *link = site->next;
    if (first)
        map_put_pointer(&account->sites, site->hash, first);
    else
        map_remove(&account->sites, site->hash);
    account->site_count--;
    free_site(site);
}

static bool has_new_figures(const struct heap_account *account)
{
    return memcmp(account->figures + STORE_HEAP_INTERVAL,
                  account->stored.values + STORE_HEAP_INTERVAL,
                  (STORE_VALUES_MAX - STORE_HEAP_INTERVAL) * sizeof(uint64_t)) != 0;
}

void heap_account_flush(struct heap_account *account)
{
    if (!account->changed.count && !has_new_figures(account))
        return;
    if (account->peak_ns && account->peak.bytes > account->live.bytes) {
        store_total(account, account->peak, account->peak_ns);
        vec_each (each, &account->changed)
            store_site(account, *each,
                       (*each)->peak_serial == account->peak_serial ? (*each)->at_peak
                                                                    : (*each)->now);
    }
    store_total(account, account->live, account->changed_ns);
    vec_each (each, &account->changed) {
        store_site(account, *each, (*each)->now);
        (*each)->is_changed = false;
    }
    account->peak = account->live;
    account->peak_ns = 0;
    vec_each (each, &account->changed)
        if (!(*each)->now.live.blocks)
            forget_site(account, *each);
    account->changed.count = 0;
}

static void reach(struct heap_account *account, uint64_t time_ns)
{
    if (account->changed.count && time_ns >= account->period_ns + PERIOD_NS)
        heap_account_flush(account);
}

static void begin_change(struct heap_account *account, struct heap_site *site, bool is_fall,
                         uint64_t time_ns)
{
    if (!account->changed.count)
        account->period_ns = time_ns;
    if (is_fall && account->live.bytes > account->peak.bytes) {
        account->peak = account->live;
        account->peak_ns = account->changed_ns;
        account->peak_serial++;
    }
    if (site->peak_serial != account->peak_serial)
        site->at_peak = site->now;
    site->peak_serial = account->peak_serial;
    if (!site->is_changed)
        vec_push(&account->changed, site);
    site->is_changed = true;
    account->changed_ns = MAX(account->changed_ns, time_ns);
}

static uint64_t hash_of(const struct store_record *origin)
{
    uint64_t hash = origin->tid;

    for (size_t i = 0; i < origin->frame_count; i++) {
        hash = (hash ^ origin->frames[i].address ^ (uintptr_t)origin->frames[i].origin << 16) *
               0x9e3779b97f4a7c15ull;
        hash ^= hash >> 32;
    }
    return hash;
}

static struct heap_site *find_site(const struct heap_account *account, uint64_t hash,
                                   const struct store_record *origin)
{
    struct heap_site *site = map_get_pointer(&account->sites, hash);

    while (site &&
           (site->stored.tid != origin->tid || site->stored.frame_count != origin->frame_count ||
            memcmp(site->stored.frames, origin->frames,
                   origin->frame_count * sizeof *origin->frames) != 0))
        site = site->next;
    return site;
}

static struct heap_site *get_site(struct heap_account *account, const struct store_record *origin,
                                  size_t most)
{
    uint64_t hash = hash_of(origin);
    struct heap_site *site = find_site(account, hash, origin);

    if (site || account->site_count >= most)
        return site;
    site = memory_new(sizeof *site);
    site->hash = hash;
    site->next = map_get_pointer(&account->sites, hash);
    site->stored = (struct store_record){
        .type = STORE_HEAP_SITE,
        .pid = account->pid,
        .tid = origin->tid,
        .values[STORE_HEAP_PROGRAM] = account->start_ns,
        .frames = memory_copy(origin->frames, origin->frame_count * sizeof *origin->frames),
        .frame_count = origin->frame_count};
    for (size_t i = 0; i < origin->frame_count; i++)
        store_origin_retain(origin->frames[i].origin);
    map_put_pointer(&account->sites, hash, site);
    account->site_count++;
    return site;
}

static struct heap_site *site_of(struct heap_account *account, const struct store_record *origin)
{
    struct heap_site *site = origin->frame_count ? get_site(account, origin, SITES_MAX) : NULL;

    if (site)
        return site;
    struct store_frame label = {
        store_origin_get(account->writer, STORE_FRAME_LABEL,
                         origin->frame_count ? STORE_LABEL_OTHER : STORE_LABEL_TRUNCATED, NULL),
        0};
    site = get_site(account,
                    &(struct store_record){.tid = account->pid, .frames = &label, .frame_count = 1},
                    SIZE_MAX);
    store_origin_release(label.origin);
    return site;
}

struct heap_site *heap_account_add(struct heap_account *account, const struct store_record *origin,
                                   struct heap_amount amount, bool is_new, uint64_t time_ns)
{
    reach(account, time_ns);
    struct heap_site *site = site_of(account, origin);
    begin_change(account, site, false, time_ns);
    increase(&account->live, amount);
    increase(&site->now.live, amount);
    if (is_new)
        increase(&site->now.allocated, amount);
    return site;
}

void heap_account_remove(struct heap_account *account, struct heap_site *site,
                         struct heap_amount amount, uint64_t time_ns)
{
    reach(account, time_ns);
    begin_change(account, site, true, time_ns);
    decrease(&account->live, amount);
    decrease(&site->now.live, amount);
}

const struct store_record *heap_site_origin(const struct heap_site *site)
{
    return &site->stored;
}

struct heap_account *heap_account_new(struct store_writer *writer, uint32_t pid, uint64_t start_ns)
{
    struct heap_account *account = memory_new(sizeof *account);

    *account = (struct heap_account){
        .writer = writer, .pid = pid, .start_ns = start_ns, .changed_ns = start_ns};
    return account;
}

void heap_account_free(struct heap_account *account, uint64_t end_ns)
{
    heap_account_flush(account);
    end_ns = MAX(end_ns, account->stored.time_ns + 1);
    replace_span(account->writer, &account->hold, &account->stored, NULL, end_ns);
    map_each (entry, &account->sites) {
        for (struct heap_site *site = entry->pointer, *next; site; site = next) {
            next = site->next;
            replace_span(account->writer, &site->hold, &site->stored, NULL, end_ns);
            free_site(site);
        }
    }
    map_free(&account->sites);
    vec_free(&account->changed);
    free(account);
}
