/* Decides when binaries are kept and when retention runs. */
#include "daemon/serve/maintenance.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/base/units.h"
#include "daemon/store/retention.h"

enum {
    RUN_EVERY_MS = 10000, /* while something is recorded */
    KEEP_RETRY_MS = 2000,
    /* A byte in the log stands for at least this many on the wire. */
    WIRE_BYTES_PER_STORED = 2,
};

/* Why retention should run. The number is how many times its last cost it rests before that. */
enum need {
    NEED_ROOM = 5,
    NEED_TIDYING = 100,
    NEED_ROUTINE = 1000,
    NEED_NONE,
};

struct maintenance {
    struct server *server;

    struct job keep;
    bool keeping;
    int keep_status, said_keep_status;
    uint64_t keep_again_ms;

    struct job retain;
    uv_timer_t timer;
    bool retaining, said_crowded;
    enum need need;
    struct retention_result result; /* the job's own while `retaining` */
    uint64_t cost_ns;               /* likewise */
    uint64_t ran_ms, room_bytes, wire_bytes;
};

static void keep_work(void *context)
{
    struct maintenance *maintenance = context;
    maintenance->keep_status = binary_cache_keep_wanted(maintenance->server->cache);
}

static void keep_done(void *context)
{
    struct maintenance *maintenance = context;
    struct server *server = maintenance->server;

    maintenance->keeping = false;
    if (maintenance->keep_status < 0 && maintenance->keep_status != maintenance->said_keep_status)
        server_say(server, "cannot keep a binary in %s: %s; free some space, or names will be lost",
                   server->options.data_folder, strerror(-maintenance->keep_status));
    maintenance->said_keep_status = maintenance->keep_status;
    if (maintenance->keep_status < 0)
        maintenance->keep_again_ms = uv_now(&server->loop) + KEEP_RETRY_MS;
    maintenance_note_work(maintenance, 0);
    maintenance_request_retention(maintenance);
}

static void retain_work(void *context)
{
    struct maintenance *maintenance = context;
    const struct server *server = maintenance->server;
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    maintenance->result = retention_run(&(struct retention){.data = server->options.data_folder,
                                                            .cache = server->cache,
                                                            .limits = server->options.limits,
                                                            .open_writers = &server->open_writers,
                                                            .wall_ns = clock_ns(CLOCK_REALTIME)});
    maintenance->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

static void on_timer(uv_timer_t *timer)
{
    struct maintenance *maintenance = timer->data;
    if (maintenance->server->stopping)
        return;
    maintenance->retaining = true;
    maintenance->need = NEED_NONE;
    maintenance->wire_bytes = 0;
    job_queue_submit(&maintenance->server->maintenance_jobs, &maintenance->retain);
}

/* For the sooner of what is needed and the next expiry. With neither, the daemon sleeps. */
static void schedule(struct maintenance *maintenance)
{
    uint64_t now_ms = uv_now(&maintenance->server->loop), wall_ns = clock_ns(CLOCK_REALTIME);
    uint64_t expiry_ns = maintenance->result.expiry_wall_ns, due_ms = UINT64_MAX;

    if (expiry_ns) {
        uint64_t rested_ms = maintenance->ran_ms + maintenance->cost_ns * NEED_TIDYING / CLOCK_MS;
        due_ms = now_ms + 1 + (expiry_ns > wall_ns ? expiry_ns - wall_ns : 0) / CLOCK_MS;
        due_ms = MAX(due_ms, rested_ms);
    }
    if (maintenance->need != NEED_NONE) {
        uint64_t rest_ms = maintenance->cost_ns * maintenance->need / CLOCK_MS;
        due_ms = MIN(due_ms, maintenance->ran_ms + rest_ms);
    }
    if (due_ms != UINT64_MAX)
        uv_timer_start(&maintenance->timer, on_timer, MAX(due_ms, now_ms) - now_ms, 0);
}

static void request(struct maintenance *maintenance, enum need need)
{
    if (need >= maintenance->need)
        return;
    maintenance->need = need;
    if (!maintenance->retaining)
        schedule(maintenance);
}

static void report(struct maintenance *maintenance)
{
    const struct retention_result *result = &maintenance->result;
    const struct server *server = maintenance->server;
    uint64_t cap = server->options.limits.max_disk_bytes;
    bool crowded = cap && result->kept_bytes > cap / 10 * 9;

    if (crowded && !maintenance->said_crowded)
        server_say(server,
                   "recordings that were made on purpose or pinned take %s, and --max-disk is %s; "
                   "they stay until you 'profd rm' them",
                   units_size_text(result->kept_bytes).text, units_size_text(cap).text);
    maintenance->said_crowded = crowded;
    if (result->unpinned)
        server_say(server, "triggers pin more than 80%% of --max-disk, so the oldest such seconds "
                           "are deleted; raise it, or 'profd pin' a recording");
    if (result->crowded_out)
        server_say(server, "deleted %u recording%s to stay within --max-disk %s",
                   result->crowded_out, result->crowded_out > 1 ? "s" : "",
                   units_size_text(cap).text);
}

static void retain_done(void *context)
{
    struct maintenance *maintenance = context;
    uint64_t cap = maintenance->server->options.limits.max_disk_bytes,
             used = maintenance->result.bytes;

    report(maintenance);
    maintenance->retaining = false;
    maintenance->ran_ms = uv_now(&maintenance->server->loop);
    maintenance->room_bytes = used + cap / 10 < cap ? cap - used : cap / 10;
    schedule(maintenance);
}

void maintenance_request_sweep(struct maintenance *maintenance)
{
    request(maintenance, NEED_TIDYING);
}

void maintenance_request_retention(struct maintenance *maintenance)
{
    if (maintenance->server->options.limits.max_disk_bytes)
        maintenance_request_sweep(maintenance);
}

void maintenance_note_work(struct maintenance *maintenance, size_t bytes)
{
    struct server *server = maintenance->server;
    uint64_t now_ms = uv_now(&server->loop);

    if (!maintenance->keeping && now_ms >= maintenance->keep_again_ms &&
        binary_cache_has_wanted(server->cache)) {
        maintenance->keeping = true;
        job_queue_submit(&server->maintenance_jobs, &maintenance->keep);
    }
    maintenance->wire_bytes += bytes;
    if (!server->options.limits.max_disk_bytes || maintenance->retaining)
        return;
    if (maintenance->wire_bytes / WIRE_BYTES_PER_STORED > maintenance->room_bytes)
        request(maintenance, NEED_ROOM);
    else if (now_ms >= maintenance->ran_ms + RUN_EVERY_MS)
        request(maintenance, NEED_ROUTINE);
}

struct maintenance *maintenance_new(struct server *server)
{
    struct maintenance *maintenance = memory_new(sizeof *maintenance);
    maintenance->server = server;
    maintenance->need = NEED_NONE;
    maintenance->keep = (struct job){.work = keep_work, .done = keep_done, .context = maintenance};
    maintenance->retain =
        (struct job){.work = retain_work, .done = retain_done, .context = maintenance};
    uv_timer_init(&server->loop, &maintenance->timer);
    uv_unref((uv_handle_t *)&maintenance->timer);
    maintenance->timer.data = maintenance;
    return maintenance;
}

void maintenance_close(struct maintenance *maintenance)
{
    uv_close((uv_handle_t *)&maintenance->timer, server_free_handle_data);
}
