/* The threads of a recording: their names, their lives, and which are left out. */
#include "daemon/ingest/threads.h"

#include "daemon/base/text.h"

enum {
    THREADS_MAX = 65536,
    OUTER_TIDS_MAX = 1 << 17,
};

static struct store_record record_of(const struct ingest_thread *thread)
{
    return (struct store_record){
        .type = STORE_THREAD,
        .pid = thread->group->pid,
        .tid = thread->tid,
        .time_ns = thread->start_ns,
        .values[STORE_THREAD_SKIPPED] = thread->skipped,
        .texts[STORE_THREAD_NAME] = thread->name,
    };
}

static void forget_ended_tids(struct ingest_thread_group *group)
{
    map_free(&group->outer_tids);
    for (const struct ingest_thread *thread = group->first; thread; thread = thread->next)
        if (thread->inner_tid && thread->tid)
            map_put(&group->outer_tids, thread->inner_tid, thread->tid);
}

void ingest_threads_close(struct ingest_threads *threads, struct ingest_thread *thread,
                          uint64_t end_ns, bool exited)
{
    if (thread->announced) {
        struct store_record record = record_of(thread);
        record.duration_ns = end_ns > thread->start_ns ? end_ns - thread->start_ns : 0;
        record.values[STORE_THREAD_EXITED] = exited;
        ingest_slices_end_sleep(&thread->slices, end_ns);
        store_release(threads->origins->writer, &thread->hold);
        store_append(threads->origins->writer, &record);
    }
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    /* Its zones may be read after its end, so its tid is kept until many have built up. */
    if (thread->group->outer_tids.count > OUTER_TIDS_MAX)
        forget_ended_tids(thread->group);
    map_remove(&threads->by_tid, thread->tid);
    ingest_slices_free(&thread->slices);
    free(thread->name);
    free(thread);
}

struct ingest_thread *ingest_threads_get(struct ingest_threads *threads,
                                         struct ingest_thread_group *group, uint32_t tid,
                                         uint64_t time_ns)
{
    struct ingest_thread *thread = map_get_pointer(&threads->by_tid, tid);

    if (thread && thread->group == group)
        return thread;
    if (thread)
        ingest_threads_close(threads, thread, time_ns, true);
    if (threads->by_tid.count >= THREADS_MAX)
        return NULL;
    thread = memory_new(sizeof *thread);
    *thread = (struct ingest_thread){
        .tid = tid,
        .group = group,
        .next = group->first,
        .link = &group->first,
        .start_ns = time_ns,
        .slices = {.origins = threads->origins, .pid = group->pid, .tid = tid},
    };
    if (thread->next)
        thread->next->link = &thread->next;
    group->first = thread;
    map_put_pointer(&threads->by_tid, tid, thread);
    return thread;
}

static void publish(struct ingest_thread *thread)
{
    struct store_writer *writer = thread->slices.origins->writer;
    struct store_record record = record_of(thread);

    if (thread->announced)
        store_hold(writer, &thread->hold, &record);
    else
        store_append(writer, &record);
    if (thread->skipped)
        ingest_slices_drop_sleep(&thread->slices);
}

void ingest_thread_announce(struct ingest_thread *thread, const struct wire_thread *news)
{
    if (!thread->announced)
        thread->start_ns = news->time_ns;
    /* The sampler may learn only later that a fork has a namespace of its own. */
    if (!thread->announced || (thread->inner_tid == thread->tid && news->inner_tid)) {
        thread->inner_tid = news->inner_tid;
        if (news->inner_tid && news->inner_tid != news->tid && news->tid)
            map_put(&thread->group->outer_tids, news->inner_tid, news->tid);
    }
    thread->announced = true;
    thread->skipped |= (news->flags & WIRE_THREAD_SKIPPED) != 0;
    if (!thread->named_itself) {
        free(thread->name);
        thread->name = text_utf8_new(news->name, sizeof news->name);
    }
    publish(thread);
}

void ingest_thread_skip(struct ingest_thread *thread)
{
    thread->skipped = true;
    publish(thread);
}

void ingest_thread_name(struct ingest_thread *thread, const char *name)
{
    free(thread->name);
    thread->name = text_utf8_new(name, STORE_TEXT_BYTES_MAX);
    thread->named_itself = true;
    publish(thread);
}
