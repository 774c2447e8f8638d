/* The threads of a recording: their names, their lives, and which are left out. */
#include "daemon/base/text.h"
#include "daemon/ingest/state.h"

static struct store_record record_of(const struct ingest_thread *thread)
{
    return (struct store_record){
        .type = STORE_THREAD,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .time_ns = thread->start_ns,
        .values[STORE_THREAD_SKIPPED] = thread->skipped,
        .texts[STORE_THREAD_NAME] = thread->name,
    };
}

#define OUTER_TIDS_MAX (1 << 17)

static void forget_ended_tids(struct ingest_process *process)
{
    map_free(&process->outer_tids);
    for (const struct ingest_thread *thread = process->threads; thread; thread = thread->next)
        if (thread->inner_tid && thread->tid)
            map_put(&process->outer_tids, thread->inner_tid, thread->tid);
}

void ingest_threads_close(struct ingest *ingest, struct ingest_thread *thread, uint64_t end_ns,
                          bool exited)
{
    if (thread->sampler) {
        struct store_record record = record_of(thread);
        record.duration_ns = end_ns > thread->start_ns ? end_ns - thread->start_ns : 0;
        record.values[STORE_THREAD_EXITED] = exited;
        ingest_slices_end_nap(ingest, thread, end_ns);
        store_release(ingest->writer, &thread->hold);
        store_append(ingest->writer, &record);
    }
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    /* Its zones may be read after its end, so its tid is kept until many have built up. */
    if (thread->process->outer_tids.count > OUTER_TIDS_MAX)
        forget_ended_tids(thread->process);
    map_remove(&ingest->threads, thread->tid);
    ingest_stacks_free(&thread->sample);
    ingest_stacks_free(&thread->sleep);
    free(thread->name);
    free(thread);
}

/* NULL past a limit. */
static struct ingest_thread *get(struct ingest *ingest, uint32_t pid, uint32_t tid,
                                 uint64_t time_ns)
{
    struct ingest_process *process = ingest_processes_get(ingest, pid);
    struct ingest_thread *thread = map_get_pointer(&ingest->threads, tid);

    if (thread && thread->process == process)
        return thread;
    if (thread)
        ingest_threads_close(ingest, thread, time_ns, true);
    if (!process || ingest->threads.count >= INGEST_THREADS_MAX)
        return NULL;
    thread = memory_new(sizeof *thread);
    thread->tid = tid;
    thread->process = process;
    thread->start_ns = time_ns;
    thread->next = process->threads;
    thread->link = &process->threads;
    if (thread->next)
        thread->next->link = &thread->next;
    process->threads = thread;
    map_put_pointer(&ingest->threads, tid, thread);
    return thread;
}

/*
 * What a thread says of itself may come before its sampler announces it, or after its end. So it
 * is stored at once, and remembered in case the announcement is yet to come.
 */
static void publish(struct ingest *ingest, struct ingest_thread *thread)
{
    struct store_record record = record_of(thread);
    if (thread->sampler)
        store_hold(ingest->writer, &thread->hold, &record);
    else
        store_append(ingest->writer, &record);
    if (thread->skipped)
        store_release(ingest->writer, &thread->sleep_hold);
}

const char *ingest_threads_announce(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_thread *news = &in->thread;
    struct ingest_thread *thread = get(stream->ingest, news->pid, news->tid, news->time_ns);
    if (!thread)
        return "is past the limit of 65536 live threads";
    if (thread->process->sampler != stream) {
        /* From before an exec, after which another connection has taken the process over. */
        if (!thread->sampler && !thread->skipped && !thread->name)
            ingest_threads_close(stream->ingest, thread, news->time_ns, false);
        return NULL;
    }
    if (!thread->sampler) {
        thread->start_ns = news->time_ns;
        thread->inner_tid = news->inner_tid;
        if (news->inner_tid && news->inner_tid != news->tid && news->tid)
            map_put(&thread->process->outer_tids, news->inner_tid, news->tid);
    }
    thread->sampler = stream;
    thread->skipped |= (news->flags & WIRE_THREAD_SKIPPED) != 0;
    if (!thread->named_itself) {
        free(thread->name);
        thread->name = text_utf8_new(news->name, sizeof news->name);
    }
    publish(stream->ingest, thread);
    return NULL;
}

const char *ingest_threads_end(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest_thread *thread = map_get_pointer(&stream->ingest->threads, in->thread_end.tid);
    if (thread && thread->sampler == stream)
        ingest_threads_close(stream->ingest, thread, in->thread_end.time_ns, true);
    return NULL;
}

uint32_t ingest_outer_tid(struct ingest *ingest, uint32_t pid, uint32_t inner_tid)
{
    const struct ingest_process *process = map_get_pointer(&ingest->processes, pid);
    uint32_t outer_tid = process ? (uint32_t)map_get(&process->outer_tids, inner_tid) : 0;
    return outer_tid ? outer_tid : inner_tid;
}

/* Once the sampler has got past time_ns, a thread that is not announced has ended. */
static void publish_own_word(struct ingest *ingest, struct ingest_thread *thread, uint64_t time_ns)
{
    publish(ingest, thread);
    if (!thread->sampler && ingest_sampled_until(ingest, thread->process->pid) > time_ns)
        ingest_threads_close(ingest, thread, time_ns, false);
}

void ingest_skip_thread(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    struct ingest_thread *thread = get(ingest, pid, tid, time_ns);
    if (!thread)
        return;
    thread->skipped = true;
    publish_own_word(ingest, thread, time_ns);
}

void ingest_name_thread(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name)
{
    struct ingest_thread *thread = get(ingest, pid, tid, time_ns);
    if (!thread)
        return;
    free(thread->name);
    thread->name = text_utf8_new(name, STORE_TEXT_BYTES_MAX);
    thread->named_itself = true;
    publish_own_word(ingest, thread, time_ns);
}

struct ingest_thread *ingest_threads_find(const struct ingest_stream *stream, uint32_t tid)
{
    struct ingest_thread *thread = map_get_pointer(&stream->ingest->threads, tid);
    return thread && thread->sampler == stream && !thread->skipped ? thread : NULL;
}
