/* What one program has live, by the thread and stack that allocated it, and the records of that. */
#ifndef PROFD_INGEST_HEAP_ACCOUNT_H
#define PROFD_INGEST_HEAP_ACCOUNT_H

#include "daemon/base/map.h"
#include "daemon/base/vec.h"
#include "daemon/store/writer.h"

/* An estimate, summed over samples. */
struct heap_amount {
    uint64_t bytes;
    uint64_t blocks; /* in STORE_HEAP_BLOCK parts */
    double variance; /* of the bytes */
};

/* What a sample stands for: its own size, over the chance that it had of being taken. */
struct heap_amount heap_amount_of(uint64_t bytes, uint64_t interval);

struct heap_levels {
    struct heap_amount live;
    struct heap_amount allocated; /* since the last record */
};

struct heap_site;

struct heap_account {
    struct store_writer *writer;
    uint32_t pid;
    uint64_t start_ns;
    uint64_t figures[STORE_VALUES_MAX]; /* from STORE_HEAP_INTERVAL on, for its users to set */
    struct heap_amount live;

    /* The rest is its own. */
    struct map sites; /* by hash */
    size_t site_count;
    VEC(struct heap_site *) changed; /* in the open period */
    uint64_t period_ns, changed_ns;  /* of its first change and of its last */
    struct heap_amount peak;         /* the period's highest level that has been left again */
    uint64_t peak_ns, peak_serial;
    struct store_record stored;
    struct store_hold *hold;
};

struct heap_account *heap_account_new(struct store_writer *writer, uint32_t pid, uint64_t start_ns);
/* What is live stays so up to end_ns. */
void heap_account_free(struct heap_account *account, uint64_t end_ns);

/*
 * The origin gives the tid and the frames. A block that is not new has passed to this program from
 * another. The site lasts until all of its blocks are removed.
 */
struct heap_site *heap_account_add(struct heap_account *account, const struct store_record *origin,
                                   struct heap_amount amount, bool is_new, uint64_t time_ns);
const struct store_record *heap_site_origin(const struct heap_site *site);
void heap_account_remove(struct heap_account *account, struct heap_site *site,
                         struct heap_amount amount, uint64_t time_ns);

/* Stores the changes so far. */
void heap_account_flush(struct heap_account *account);

#endif
