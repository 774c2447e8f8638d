/* Works out which threads and processes there were, where ids were used more than once. */
#ifndef PROFD_MODEL_LIVES_H
#define PROFD_MODEL_LIVES_H

#include "daemon/model/notes.h"

/* A pid and a tid. Only at the end is it known how many threads that was. */
struct thread_id {
    uint32_t number; /* counted from 0 */
    uint32_t pid, tid;
};

/* A thread's item in a vector by number. It starts zeroed. */
#define thread_id_item(vec, id)                                                                    \
    ({                                                                                             \
        while ((vec)->count <= (id).number)                                                        \
            vec_push(vec, (__typeof__(*(vec)->items)){0});                                         \
        &(vec)->items[(id).number];                                                                \
    })

/* One PROCESS or THREAD record, or several of them joined. */
struct life {
    uint64_t start_ns, end_ns;
    uint32_t name, command, parent_pid, code;
    enum wire_ending ending; /* a thread's is NONE or EXITED */
    bool skipped;
    size_t order; /* of arrival */
};

/* All that one id stood for. Once they are joined: at least one, by start. */
struct id_lives {
    struct thread_id id; /* a process has only a pid */
    VEC(struct life) list;
    bool skipped; /* until they are joined: any of them. Then: all */
};

struct id_table {
    struct id_lives *items;
    size_t count, capacity;
    struct map places;
};

struct lives {
    struct window window;
    struct texts *texts;
    struct id_table threads, processes;
};

/* Of any event. */
struct thread_id lives_thread(struct lives *lives, const struct store_event *event);

/* A PROCESS or a THREAD. */
void lives_add(struct lives *lives, const struct store_event *event);

/* Leaves one life for each thread or process. Every thread then has a process. */
void lives_join(struct lives *lives, const struct notes *notes);

/* Once joined; NULL if there is none. */
const struct id_lives *lives_of_process(const struct lives *lives, uint32_t pid);
/* The index of the last to begin before that time, else of the first. */
size_t lives_index_at(const struct id_lives *lives, uint64_t time_ns);

void lives_free(struct lives *lives);

#endif
