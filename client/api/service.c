/* Decides when a host is sampled, and for which recording. */
#include "client/api/service.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/heap/heap.h"
#include "client/include/profd.h"
#include "client/os/clock.h"
#include "client/os/proc.h"
#include "client/scripts/host.h"
#include "client/trace/trace.h"

#define CHORES_SAMPLING_NS (50 * OS_MS)
#define CHORES_DORMANT_NS (250 * OS_MS)
#define PATIENCE_NS (200 * OS_MS)

static void join_zones(const struct service *service, const struct sampler_settings *settings)
{
    struct trace_target target = {.flags = service->is_attached ? service->trace_flags : 0};
    memcpy(target.socket_path, settings->socket_path, sizeof target.socket_path);
    memcpy(target.recording, settings->recording, sizeof target.recording);
    trace_join(&target);
}

static int open_engine(struct service *service, const struct sampler_settings *settings,
                       enum wire_engine engine)
{
    struct sampler_target target = {.pid = getpid(),
                                    .engine = service->engine = engine,
                                    .inside = true,
                                    .own_tids = {service->own_tids[0], service->own_tids[1]}};
    return sampler_open(settings, &target, &service->sampler, service->message);
}

static int start_sampling(struct service *service, const struct sampler_settings *settings)
{
    char note[SAMPLER_MESSAGE_SIZE + 64] = "";
    bool wants_scripts = settings->engine == PROFD_ENGINE_AUTO && !settings->no_scripts &&
                         scripts_host_has_runtime();
    int status =
        open_engine(service, settings,
                    settings->engine == PROFD_ENGINE_TIMER || wants_scripts ? WIRE_ENGINE_TIMER
                                                                            : WIRE_ENGINE_PERF);

    if (status < 0 && status != -ENOTCONN && wants_scripts) {
        status = open_engine(service, settings, WIRE_ENGINE_PERF);
    } else if (status < 0 && status != -ENOTCONN && settings->engine == PROFD_ENGINE_AUTO) {
        snprintf(note, sizeof note, "The timer engine was used: %s.", service->message);
        status = open_engine(service, settings, WIRE_ENGINE_TIMER);
    }
    if (status < 0)
        return status;
    if (*note)
        sampler_note(service->sampler, 0, note);
    if (service->connected_ns)
        sampler_note_gap(service->sampler, service->connected_ns);
    if (service->paused_ns && !service->is_attached) {
        sampler_note(service->sampler, service->paused_ns,
                     "`profd attach` had the process, and this time is in its recording.");
        service->paused_ns = 0;
    }
    service->connected_ns = 0;
    join_zones(service, settings);
    return 0;
}

static void stop_sampling(struct service *service)
{
    service_finish(service, WIRE_ENDING_NONE, 0);
    sampler_free(service->sampler);
    service->sampler = NULL;
    service->connected_ns = 0;
}

static void serve_attach(struct service *service, const struct wake_request *request)
{
    struct sampler_settings *attached = &service->attached;
    struct wake_reply reply = {0};

    if (service->sampler)
        service->paused_ns = os_now_ns();
    stop_sampling(service);
    *attached = service->own;
    snprintf(attached->recording, sizeof attached->recording, "%.*s", WIRE_ID_SIZE - 1,
             request->recording);
    snprintf(attached->socket_path, sizeof attached->socket_path, "%.*s", OS_SOCKET_PATH_SIZE - 1,
             request->socket_path);
    snprintf(attached->skip_globs, sizeof attached->skip_globs, "%.*s", SAMPLER_GLOBS_SIZE - 1,
             request->skip_globs);
    if (request->rate_hz >= 1 && request->rate_hz <= SAMPLER_RATE_MAX)
        attached->rate_hz = request->rate_hz;
    attached->rate_is_default = request->flags & WAKE_DEFAULT_RATE;
    if (request->stack_bytes >= SAMPLER_STACK_MIN)
        attached->stack_bytes = request->stack_bytes;
    attached->engine = request->engine;
    attached->cpu_time = request->flags & WAKE_CPU_TIME;
    attached->no_switches = request->flags & WAKE_NO_SWITCHES;
    attached->keeps_switches = request->flags & WAKE_SWITCHES;
    attached->no_waits = request->flags & WAKE_NO_WAITS;
    if (request->flags & WAKE_NO_SCRIPTS)
        attached->no_scripts = true;
    service->trace_flags = request->flags & WAKE_LOCKS ? TRACE_TARGET_LOCKS : 0;
    service->is_attached = true;
    service->caller_samples = !(request->flags & WAKE_SAMPLE);

    if (service->caller_samples)
        join_zones(service, attached);
    else if ((reply.status = start_sampling(service, attached)) < 0)
        memcpy(reply.message, service->message, sizeof reply.message);
    if (request->heap_bytes && reply.status == 0 && heap_start_late(request->heap_bytes))
        reply.heap_bytes = request->heap_bytes;
    reply.engine = service->engine;
    wake_answer(&service->wake, &reply);
}

static void check_callers(struct service *service)
{
    struct wake_request request;
    enum wake_event news = wake_check(&service->wake, &request);

    if (news == WAKE_REQUESTED)
        serve_attach(service, &request);
    if (news != WAKE_CALLER_LEFT)
        return;
    stop_sampling(service);
    trace_leave();
    if (service->own.heap_bytes)
        heap_start_late(service->own.heap_bytes);
    else
        heap_stop();
    service->is_attached = false;
    wake_hang_up(&service->wake);
}

/* The main thread has ended and so have the others: only our two are left. */
static bool host_has_ended(void)
{
    struct os_task_stat stat;
    return os_task_stat(getpid(), getpid(), &stat) == 0 && stat.state == 'Z' && stat.threads <= 3;
}

int service_begin(struct service *service)
{
    service->sampler = NULL;
    service->is_attached = false;
    service->chores_due_ns = service->connected_ns = service->paused_ns = 0;
    if (wake_listen(&service->wake) == -EADDRINUSE)
        return -EALREADY;
    int status = service->dormant ? 0 : start_sampling(service, &service->own);
    return status == -ENOTCONN ? 0 : status;
}

/* False if there is nothing left to do. */
static bool do_chores(struct service *service)
{
    if (host_has_ended()) {
        service_finish(service, WIRE_ENDING_EXITED, 0);
        return false;
    }
    check_callers(service);
    if (service->sampler)
        return true;
    if (service->is_attached ? !service->caller_samples : !service->dormant)
        start_sampling(service, service->is_attached ? &service->attached : &service->own);
    return true;
}

uint64_t service_step(struct service *service)
{
    uint64_t now_ns = os_now_ns();

    if (now_ns >= service->chores_due_ns) {
        if (!do_chores(service))
            return 0;
        service->chores_due_ns =
            now_ns +
            (service->sampler || service->is_attached ? CHORES_SAMPLING_NS : CHORES_DORMANT_NS);
    }
    if (!service->sampler)
        return service->chores_due_ns - now_ns;
    uint64_t wait_ns = sampler_step(service->sampler);
    /* With no daemon to send them to, samples would cost the host and serve nobody. */
    if (!sampler_is_connected(service->sampler)) {
        sampler_free(service->sampler);
        service->sampler = NULL;
        service->connected_ns = now_ns;
    }
    return wait_ns;
}

void service_flush(struct service *service)
{
    if (service->sampler)
        sampler_flush(service->sampler);
}

void service_finish(struct service *service, enum wire_ending ending, int code)
{
    if (service->sampler && sampler_is_connected(service->sampler))
        sampler_finish(service->sampler, ending, code, PATIENCE_NS);
}

void service_end(struct service *service)
{
    stop_sampling(service);
    wake_close(&service->wake);
}
