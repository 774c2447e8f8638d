/* Replaces the ids of a client's own pid namespace with the daemon's. */
#include "daemon/ingest/outer_ids.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* No real thread has an id from here on. */
    PID_LIMIT = 1 << 22,
    TIDS_MAX = 65536,
};

void outer_ids_begin(struct outer_ids *ids, struct wire_hello *hello, int peer_pid)
{
    if (!(hello->flags & WIRE_HELLO_INNER_IDS) || hello->flags & WIRE_HELLO_OUTSIDE || !peer_pid)
        return;
    ids->inner_pid = hello->pid;
    ids->pid = hello->pid = (uint32_t)peer_pid;
}

/* The last number on a line of the thread's status; 0 if it has ended. */
static uint32_t read_status(uint32_t pid, uint32_t tid, const char *key)
{
    char path[64], line[512];
    uint32_t number = 0;

    snprintf(path, sizeof path, "/proc/%u/task/%u/status", pid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    while (!number && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0 && strchr(line, '\t'))
            number = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    fclose(file);
    return number;
}

static void learn_new_threads(struct outer_ids *ids)
{
    struct map known = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%u/task", ids->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    map_each (entry, &ids->tids)
        map_put(&known, entry->value, 1);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        uint32_t inner = tid && !map_get(&known, tid) ? read_status(ids->pid, tid, "NSpid:") : 0;
        if (inner && !map_get(&ids->tids, inner))
            map_put(&ids->tids, inner, tid);
    }
    closedir(folder);
    map_free(&known);
}

/* 0 for a thread that the client has not announced. */
static uint32_t outer(const struct outer_ids *ids, uint32_t inner)
{
    return inner == ids->inner_pid ? ids->pid : (uint32_t)map_get(&ids->tids, inner);
}

static uint32_t meet_thread(struct outer_ids *ids, uint32_t inner, uint32_t *spare_tid)
{
    if (!outer(ids, inner) && ids->tids.count < TIDS_MAX) {
        learn_new_threads(ids);
        if (!outer(ids, inner))
            map_put(&ids->tids, inner, PID_LIMIT + (*spare_tid)++ % PID_LIMIT);
    }
    return outer(ids, inner);
}

static void replace_in_wait(const struct outer_ids *ids, struct wire_wait *wait)
{
    wait->tid = outer(ids, wait->tid);
    wait->peer_pid = outer(ids, wait->peer_pid);
    wait->peer_tid = outer(ids, wait->peer_tid);
    wait->cycle = outer(ids, wait->cycle);
}

#define FIELD(type, name) (((struct type *)record)->name)

void outer_ids_replace(struct outer_ids *ids, struct wire_header *record, uint32_t *spare_tid)
{
    uint32_t inner;

    if (!ids->pid)
        return;
    switch (record->type) {
    case WIRE_PROCESS:
        FIELD(wire_process, pid) = ids->pid;
        FIELD(wire_process, parent_pid) = read_status(ids->pid, ids->pid, "PPid:");
        break;
    case WIRE_PROCESS_END:
        FIELD(wire_process_end, pid) = ids->pid;
        break;
    case WIRE_MAP:
        FIELD(wire_map, pid) = ids->pid;
        break;
    case WIRE_USAGE:
        FIELD(wire_usage, pid) = ids->pid;
        break;
    case WIRE_JIT:
        FIELD(wire_jit, pid) = ids->pid;
        break;
    case WIRE_THREAD:
        FIELD(wire_thread, pid) = ids->pid;
        FIELD(wire_thread, inner_tid) = FIELD(wire_thread, tid);
        FIELD(wire_thread, tid) = meet_thread(ids, FIELD(wire_thread, tid), spare_tid);
        break;
    case WIRE_THREAD_END:
        inner = FIELD(wire_thread_end, tid);
        FIELD(wire_thread_end, tid) = outer(ids, inner);
        map_remove(&ids->tids, inner);
        break;
    case WIRE_STACK:
        FIELD(wire_stack, tid) = outer(ids, FIELD(wire_stack, tid));
        break;
    case WIRE_SLICE:
    case WIRE_ASLEEP:
        FIELD(wire_slice, tid) = outer(ids, FIELD(wire_slice, tid));
        break;
    case WIRE_RUN:
        FIELD(wire_run, tid) = outer(ids, FIELD(wire_run, tid));
        break;
    case WIRE_WAIT:
        replace_in_wait(ids, (struct wire_wait *)record);
        break;
    default:
        break;
    }
}

void outer_ids_end(struct outer_ids *ids)
{
    map_free(&ids->tids);
}
