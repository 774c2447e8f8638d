/* Gives slow requests to worker processes, which it starts and ends. */
#include "daemon/serve/worker_pool.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/serve/worker.h"

enum {
    WORKERS_MAX = 2,
    IDLE_MS = 3000,
    /* The viewer comes back for source and assembly, and debug info is slow to read again. */
    IDLE_WITH_SYMBOLS_MS = 60000,
};

struct worker {
    struct worker_pool *pool;
    pid_t pid;
    int channel;
    struct exchange *exchange; /* that it is answering, or NULL */
    bool ending, has_symbols;
    uv_poll_t poll;
    uv_timer_t idle;
};

struct worker_pool {
    struct server *server;
    void (*on_reply)(struct exchange *exchange, bool done);
    struct worker *workers[WORKERS_MAX];
    VEC(struct exchange *) waiting;
};

static void dispatch(struct worker_pool *pool);

struct worker_pool *worker_pool_new(struct server *server,
                                    void (*on_reply)(struct exchange *exchange, bool done))
{
    struct worker_pool *pool = memory_new(sizeof *pool);
    *pool = (struct worker_pool){.server = server, .on_reply = on_reply};
    return pool;
}

void worker_pool_free(struct worker_pool *pool)
{
    vec_free(&pool->waiting);
    free(pool);
}

/* It keeps its place until it has gone, so that its memory and its successor's do not add up. */
static void dismiss(struct worker *worker)
{
    worker->ending = true;
    uv_timer_stop(&worker->idle);
    shutdown(worker->channel, SHUT_WR);
}

static void on_idle(uv_timer_t *idle)
{
    dismiss(idle->data);
}

/* Once the head has gone out, all that can be done is to cut the reply off. */
static void fail(struct worker_pool *pool, struct exchange *exchange, const struct error *error)
{
    server_say(pool->server, "a request failed: %s", error->text);
    exchange->broken = true;
    if (!exchange->spool.size)
        reply_fail(&exchange->reply, MHD_HTTP_INTERNAL_SERVER_ERROR, error->text);
    pool->on_reply(exchange, true);
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct worker *worker = poll->data;
    uv_close((uv_handle_t *)&worker->idle, server_free_handle_data);
}

static void reap(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    struct error error;
    int status = 0;

    for (size_t i = 0; i < WORKERS_MAX; i++)
        if (pool->workers[i] == worker)
            pool->workers[i] = NULL;
    uv_timer_stop(&worker->idle);
    uv_close((uv_handle_t *)&worker->poll, on_poll_closed);
    close(worker->channel);
    waitpid(worker->pid, &status, 0);
    error_format(&error,
                 "the process that was answering ended (%s); if it ran out of memory, ask for "
                 "less, such as a shorter window",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave up");
    if (worker->exchange)
        fail(pool, worker->exchange, &error);
}

static void take_report(struct worker *worker, const struct worker_report *report)
{
    struct exchange *exchange = worker->exchange;

    exchange->reply.head = report->head;
    exchange->spool.size = exchange->spool.fd < 0 ? 0 : report->size;
    exchange->broken = report->broken;
    if (report->done) {
        worker->exchange = NULL;
        uv_timer_start(&worker->idle, on_idle, worker->has_symbols ? IDLE_WITH_SYMBOLS_MS : IDLE_MS,
                       0);
        if (report->head.status != MHD_HTTP_OK)
            dismiss(worker);
    }
    if (exchange->spool.size || (report->done && !report->size && !report->broken))
        worker->pool->on_reply(exchange, report->done);
    else if (report->done)
        fail(worker->pool, exchange,
             &(struct error){"there is no room for the reply; raise 'ulimit -n' and 'ulimit -f'"});
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct worker *worker = poll->data;
    struct worker_pool *pool = worker->pool;
    struct worker_report report;
    int fd = -1;

    if (status == 0)
        status = spool_receive(worker->channel, &report, sizeof report, &fd);
    if (fd >= 0 && worker->exchange)
        worker->exchange->spool.fd = fd;
    else if (fd >= 0)
        close(fd);
    if (status == 0 && worker->exchange)
        take_report(worker, &report);
    else if (status < 0 && status != -EAGAIN)
        reap(worker);
    dispatch(pool);
}

static int start_worker(struct worker_pool *pool, struct worker **place)
{
    int channel, pid = worker_spawn(&pool->server->options, &channel);
    if (pid < 0)
        return pid;

    struct worker *worker = *place = memory_new(sizeof *worker);
    *worker = (struct worker){.pool = pool, .pid = pid, .channel = channel};
    uv_timer_init(&pool->server->loop, &worker->idle);
    uv_poll_init(&pool->server->loop, &worker->poll, channel);
    worker->poll.data = worker->idle.data = worker;
    uv_poll_start(&worker->poll, UV_READABLE, on_readable);
    return 0;
}

/* That of an idle worker, else an empty one, else NULL. */
static struct worker **find_place(struct worker_pool *pool)
{
    struct worker **empty = NULL;

    for (struct worker **place = pool->workers; place < pool->workers + WORKERS_MAX; place++)
        if (!*place)
            empty = empty ?: place;
        else if (!(*place)->exchange && !(*place)->ending)
            return place;
    return empty;
}

static struct exchange *take_waiting(struct worker_pool *pool, size_t index)
{
    struct exchange **at = &pool->waiting.items[index], *exchange = *at;
    memmove(at, at + 1, (--pool->waiting.count - index) * sizeof *at);
    return exchange;
}

static void dispatch(struct worker_pool *pool)
{
    for (struct worker **place; pool->waiting.count && (place = find_place(pool));) {
        struct exchange *exchange = take_waiting(pool, 0);
        struct error error;
        int status = *place ? 0 : start_worker(pool, place);
        if (status < 0) {
            error_format(&error,
                         "cannot start a process to answer: %s; check 'ulimit -u' and 'ulimit -n'",
                         strerror(-status));
            fail(pool, exchange, &error);
            continue;
        }
        struct worker *worker = *place;
        worker->exchange = exchange;
        worker->has_symbols |= exchange->body.size > 0;
        uv_timer_stop(&worker->idle);
        if (spool_send(worker->channel, &exchange->request, sizeof exchange->request,
                       exchange->body.fd) < 0)
            dismiss(worker);
    }
}

void worker_pool_submit(struct worker_pool *pool, struct exchange *exchange)
{
    vec_push(&pool->waiting, exchange);
    dispatch(pool);
}

bool worker_pool_cancel(struct worker_pool *pool, struct exchange *exchange)
{
    for (size_t i = 0; i < pool->waiting.count; i++)
        if (pool->waiting.items[i] == exchange)
            return take_waiting(pool, i);
    for (size_t i = 0; i < WORKERS_MAX; i++) {
        struct worker *worker = pool->workers[i];
        if (worker && worker->exchange == exchange) {
            worker->exchange = NULL;
            kill(worker->pid, SIGKILL);
            dismiss(worker);
            return true;
        }
    }
    return false;
}

void worker_pool_stop(struct worker_pool *pool)
{
    for (size_t i = 0; i < WORKERS_MAX; i++)
        if (pool->workers[i])
            dismiss(pool->workers[i]);
}
