/* What the sampler's thread does in a host: it decides when to sample, and for which recording. */
#ifndef PROFD_API_SERVICE_H
#define PROFD_API_SERVICE_H

#include "client/api/wake.h"
#include "client/sampler/sampler.h"

struct service {
    /* Set before service_begin. */
    struct sampler_settings own;
    bool dormant;
    pid_t own_tids[2];

    struct sampler *sampler;
    enum wire_engine engine;
    struct wake_socket wake;
    struct sampler_settings attached;
    uint32_t trace_flags;
    bool is_attached, caller_samples;
    uint64_t chores_due_ns, connected_ns, paused_ns;
    char message[SAMPLER_MESSAGE_SIZE];
};

/* -EALREADY if this process has its sampler elsewhere. No daemon is no failure. */
int service_begin(struct service *service);

/* Returns the time until the next step, or 0 if there is nothing left to do, ever. */
uint64_t service_step(struct service *service);
void service_flush(struct service *service);

/* Sends the rest. The host need not wait for service_end, which is slower. */
void service_finish(struct service *service, enum wire_ending ending, int code);
void service_end(struct service *service);

#endif
