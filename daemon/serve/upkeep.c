/* Decides when binaries are kept and when retention runs. */
#include "daemon/serve/upkeep.h"

#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/base/units.h"
#include "daemon/serve/retention.h"

enum {
    RUN_EVERY_MS = 10000, /* while something is recorded */
    /* After a run, rest this many times its cost: when there is reason to run, and when not. */
    REST_FACTOR = 10,
    ROUTINE_REST_FACTOR = 1000,
    KEEP_RETRY_MS = 2000,
    /* A byte in the log stands for at least this many on the wire. */
    WIRE_BYTES_PER_STORED = 2,
};

struct upkeep {
    struct server *server;

    struct job keep;
    bool keeping;
    int keep_status, said_keep_status;
    uint64_t keep_again_ms;

    struct job retain;
    uv_timer_t timer;
    bool retaining, requested, said_crowded;
    struct retention_result result; /* the job's own while `retaining` */
    uint64_t cost_ns;               /* likewise */
    uint64_t rested_ms, routine_ms, room_bytes, wire_bytes;
};

static void keep_work(void *context)
{
    struct upkeep *upkeep = context;
    upkeep->keep_status = shelf_keep_wanted(upkeep->server->shelf);
}

static void keep_done(void *context)
{
    struct upkeep *upkeep = context;
    struct server *server = upkeep->server;

    upkeep->keeping = false;
    if (upkeep->keep_status < 0 && upkeep->keep_status != upkeep->said_keep_status)
        server_say(server, "cannot keep a binary in %s: %s; free some space, or names will be lost",
                   server->options.data_folder, strerror(-upkeep->keep_status));
    upkeep->said_keep_status = upkeep->keep_status;
    if (upkeep->keep_status < 0)
        upkeep->keep_again_ms = uv_now(&server->loop) + KEEP_RETRY_MS;
    upkeep_note_work(upkeep, 0);
    upkeep_request_retention(upkeep);
}

static void retain_work(void *context)
{
    struct upkeep *upkeep = context;
    const struct server *server = upkeep->server;
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    upkeep->result = retention_run(&(struct retention){.data = server->options.data_folder,
                                                       .shelf = server->shelf,
                                                       .limits = server->options.limits,
                                                       .open_writers = &server->open_writers,
                                                       .wall_ns = clock_ns(CLOCK_REALTIME)});
    upkeep->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

static void on_timer(uv_timer_t *timer)
{
    struct upkeep *upkeep = timer->data;
    if (upkeep->server->stopping)
        return;
    upkeep->retaining = true;
    upkeep->requested = false;
    upkeep->wire_bytes = 0;
    lane_submit(&upkeep->server->chores, &upkeep->retain);
}

static void run_at(struct upkeep *upkeep, uint64_t time_ms)
{
    uint64_t now_ms = uv_now(&upkeep->server->loop);
    time_ms = time_ms > upkeep->rested_ms ? time_ms : upkeep->rested_ms;
    uv_timer_start(&upkeep->timer, on_timer, time_ms > now_ms ? time_ms - now_ms : 0, 0);
}

static void report(struct upkeep *upkeep)
{
    const struct retention_result *result = &upkeep->result;
    const struct server *server = upkeep->server;
    uint64_t cap = server->options.limits.max_disk_bytes;
    bool crowded = cap && result->kept_bytes > cap / 10 * 9;

    if (crowded && !upkeep->said_crowded)
        server_say(server,
                   "recordings that were made on purpose or pinned take %s, and --max-disk is %s; "
                   "they stay until you 'profd rm' them",
                   units_size_text(result->kept_bytes).text, units_size_text(cap).text);
    upkeep->said_crowded = crowded;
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
    struct upkeep *upkeep = context;
    uint64_t cap = upkeep->server->options.limits.max_disk_bytes, used = upkeep->result.bytes;
    uint64_t now_ms = uv_now(&upkeep->server->loop), wall_ns = clock_ns(CLOCK_REALTIME);
    uint64_t expiry_ns = upkeep->result.expiry_wall_ns;

    report(upkeep);
    upkeep->retaining = false;
    upkeep->rested_ms = now_ms + upkeep->cost_ns * REST_FACTOR / CLOCK_MS;
    upkeep->routine_ms = now_ms + RUN_EVERY_MS + upkeep->cost_ns * ROUTINE_REST_FACTOR / CLOCK_MS;
    upkeep->room_bytes = used + cap / 10 < cap ? cap - used : cap / 10;
    if (upkeep->requested)
        run_at(upkeep, now_ms);
    else if (expiry_ns)
        run_at(upkeep, now_ms + 1 + (expiry_ns > wall_ns ? expiry_ns - wall_ns : 0) / CLOCK_MS);
}

void upkeep_request_sweep(struct upkeep *upkeep)
{
    if (upkeep->requested)
        return;
    upkeep->requested = true;
    if (!upkeep->retaining)
        run_at(upkeep, 0);
}

void upkeep_request_retention(struct upkeep *upkeep)
{
    if (upkeep->server->options.limits.max_disk_bytes)
        upkeep_request_sweep(upkeep);
}

void upkeep_note_work(struct upkeep *upkeep, size_t bytes)
{
    struct server *server = upkeep->server;
    uint64_t now_ms = uv_now(&server->loop);

    if (!upkeep->keeping && now_ms >= upkeep->keep_again_ms && shelf_has_wanted(server->shelf)) {
        upkeep->keeping = true;
        lane_submit(&server->chores, &upkeep->keep);
    }
    upkeep->wire_bytes += bytes;
    if (!upkeep->retaining && (upkeep->wire_bytes / WIRE_BYTES_PER_STORED > upkeep->room_bytes ||
                               now_ms >= upkeep->routine_ms))
        upkeep_request_retention(upkeep);
}

struct upkeep *upkeep_new(struct server *server)
{
    struct upkeep *upkeep = memory_new(sizeof *upkeep);
    upkeep->server = server;
    upkeep->keep = (struct job){.work = keep_work, .done = keep_done, .context = upkeep};
    upkeep->retain = (struct job){.work = retain_work, .done = retain_done, .context = upkeep};
    uv_timer_init(&server->loop, &upkeep->timer);
    uv_unref((uv_handle_t *)&upkeep->timer);
    upkeep->timer.data = upkeep;
    return upkeep;
}

void upkeep_close(struct upkeep *upkeep)
{
    uv_close((uv_handle_t *)&upkeep->timer, server_free_handle_data);
}
