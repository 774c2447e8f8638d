/* Decides when binaries are kept and when retention runs. */
#include "daemon/serve/upkeep.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/base/units.h"
#include "daemon/serve/retention.h"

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

struct upkeep {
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
    upkeep->need = NEED_NONE;
    upkeep->wire_bytes = 0;
    lane_submit(&upkeep->server->chores, &upkeep->retain);
}

/* For the sooner of what is needed and the next expiry. With neither, the daemon sleeps. */
static void schedule(struct upkeep *upkeep)
{
    uint64_t now_ms = uv_now(&upkeep->server->loop), wall_ns = clock_ns(CLOCK_REALTIME);
    uint64_t expiry_ns = upkeep->result.expiry_wall_ns, due_ms = UINT64_MAX;

    if (expiry_ns) {
        uint64_t rested_ms = upkeep->ran_ms + upkeep->cost_ns * NEED_TIDYING / CLOCK_MS;
        due_ms = now_ms + 1 + (expiry_ns > wall_ns ? expiry_ns - wall_ns : 0) / CLOCK_MS;
        due_ms = MAX(due_ms, rested_ms);
    }
    if (upkeep->need != NEED_NONE) {
        uint64_t rest_ms = upkeep->cost_ns * upkeep->need / CLOCK_MS;
        due_ms = MIN(due_ms, upkeep->ran_ms + rest_ms);
    }
    if (due_ms != UINT64_MAX)
        uv_timer_start(&upkeep->timer, on_timer, MAX(due_ms, now_ms) - now_ms, 0);
}

static void request(struct upkeep *upkeep, enum need need)
{
    if (need >= upkeep->need)
        return;
    upkeep->need = need;
    if (!upkeep->retaining)
        schedule(upkeep);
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

    report(upkeep);
    upkeep->retaining = false;
    upkeep->ran_ms = uv_now(&upkeep->server->loop);
    upkeep->room_bytes = used + cap / 10 < cap ? cap - used : cap / 10;
    schedule(upkeep);
}

void upkeep_request_sweep(struct upkeep *upkeep)
{
    request(upkeep, NEED_TIDYING);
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
    if (!server->options.limits.max_disk_bytes || upkeep->retaining)
        return;
    if (upkeep->wire_bytes / WIRE_BYTES_PER_STORED > upkeep->room_bytes)
        request(upkeep, NEED_ROOM);
    else if (now_ms >= upkeep->ran_ms + RUN_EVERY_MS)
        request(upkeep, NEED_ROUTINE);
}

struct upkeep *upkeep_new(struct server *server)
{
    struct upkeep *upkeep = memory_new(sizeof *upkeep);
    upkeep->server = server;
    upkeep->need = NEED_NONE;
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
