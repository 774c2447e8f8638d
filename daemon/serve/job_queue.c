/* A queue of jobs that takes no more than a set number of the pool's threads. */
#include "daemon/serve/job_queue.h"

static void start_next(struct job_queue *queue);

static void on_work(uv_work_t *request)
{
    struct job *job = request->data;
    job->work(job->context);
}

static void on_done(uv_work_t *request, int status)
{
    (void)status;
    struct job *job = request->data;
    job->queue->running--;
    start_next(job->queue);
    job->done(job->context);
}

static void start_next(struct job_queue *queue)
{
    struct job *job = queue->first;
    if (!job || queue->running == queue->width)
        return;
    queue->first = job->next;
    queue->running++;
    uv_queue_work(queue->loop, &job->request, on_work, on_done);
}

void job_queue_submit(struct job_queue *queue, struct job *job)
{
    job->request.data = job;
    job->queue = queue;
    job->next = NULL;
    if (queue->first)
        queue->last->next = job;
    else
        queue->first = job;
    queue->last = job;
    start_next(queue);
}
