/* A queue of jobs that takes no more than a set number of the pool's threads. */
#ifndef PROFD_SERVE_JOB_QUEUE_H
#define PROFD_SERVE_JOB_QUEUE_H

#include <uv.h>

struct job {
    void (*work)(void *context); /* on a pool thread */
    void (*done)(void *context); /* then on the loop's; it may free the job */
    void *context;

    uv_work_t request;
    struct job_queue *queue;
    struct job *next;
};

struct job_queue {
    uv_loop_t *loop;
    unsigned width, running;
    struct job *first, *last;
};

/* Jobs start in order. */
void job_queue_submit(struct job_queue *queue, struct job *job);

#endif
