/* A queue of jobs that takes no more than a set number of the pool's threads. */
#include "daemon/serve/lane.h"

static void start_next(struct lane *lane);

static void on_work(uv_work_t *request)
{
    struct job *job = request->data;
    job->work(job->context);
}

static void on_done(uv_work_t *request, int status)
{
    (void)status;
    struct job *job = request->data;
    job->lane->running--;
    start_next(job->lane);
    job->done(job->context);
}

static void start_next(struct lane *lane)
{
    struct job *job = lane->first;
    if (!job || lane->running == lane->width)
        return;
    lane->first = job->next;
    lane->running++;
    uv_queue_work(lane->loop, &job->request, on_work, on_done);
}

void lane_submit(struct lane *lane, struct job *job)
{
    job->request.data = job;
    job->lane = lane;
    job->next = NULL;
    if (lane->first)
        lane->last->next = job;
    else
        lane->first = job;
    lane->last = job;
    start_next(lane);
}
