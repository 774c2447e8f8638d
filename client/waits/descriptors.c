/* Names the descriptors that a sleep is on, and remembers them for the sleeps that follow. */
#include "client/waits/descriptors.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/os/seccomp.h"
#include "client/tasks/processes.h"
#include "client/waits/watched.h"

/* A number is taken to mean the same for a share of the time for which it has, up to this. */
#define TRUST_MAX_NS (100 * OS_MS)
#define EPOLL_EVERY_NS OS_SECOND

enum {
    TRUST_SHARE = 8
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15;
}

void descriptors_name(const struct thread *thread, int fd, struct wait_finding *found)
{
    static const char anonymous[] = "anon_inode:";
    char path[48], link[PATH_MAX];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread->tid, fd);
    ssize_t length = readlink(path, link, sizeof link - 1);
    if (length <= 0)
        return;
    link[length] = 0;
    const char *name =
        strncmp(link, anonymous, strlen(anonymous)) ? link : link + strlen(anonymous);
    size_t cut = excess(strlen(name), sizeof found->text - sizeof "...");
    snprintf(found->text, sizeof found->text, "%s%.*s", cut ? "..." : "",
             (int)(sizeof found->text - sizeof "..."), name + cut);
    found->object = holders_inode(link, "pipe:[")     ? WIRE_OBJECT_PIPE
                    : holders_inode(link, "socket:[") ? WIRE_OBJECT_SOCKET
                    : strcmp(name, "[timerfd]") == 0  ? WIRE_OBJECT_TIMER
                                                      : WIRE_OBJECT_FILE;
}

/* A search through the kernel's tables for what a name does not say. */
struct search {
    const struct tasks *tasks;
    struct descriptors *descriptors;
    uint64_t not_before_ns;
    bool everywhere;
};

static void find_holder(const struct search *search, uint64_t inode, enum holders_end end,
                        struct wait_finding *found)
{
    struct holders *holders = &search->descriptors->holders;
    struct holder holder =
        holders_find(holders, search->tasks, inode, end, search->not_before_ns, search->everywhere);
    struct os_task_stat stat;

    found->peer_pid = holder.pid;
    found->needs_peer = end != HOLDERS_SOCKET && holder.processes == 1 && holders->is_whole &&
                        !search->tasks->target.inside;
    if (holder.pid && !processes_find(search->tasks, holder.pid) &&
        os_task_stat(holder.pid, holder.pid, &stat) == 0)
        memcpy(found->peer_name, stat.name, sizeof found->peer_name);
}

static void search_one(const struct search *search, const struct watched *watched,
                       struct wait_finding *found)
{
    uint64_t pipe = holders_inode(found->text, "pipe:["), other_end = 0;
    uint64_t socket = holders_inode(found->text, "socket:[");

    /* A host's filter may punish a kind of socket that the host never makes. */
    if (socket && (!search->tasks->target.inside || os_seccomp_filters(0) == 0))
        other_end = sockets_describe(&search->descriptors->sockets, socket, search->not_before_ns,
                                     found->text, sizeof found->text);
    if (watched->count == 1 && other_end)
        find_holder(search, other_end, HOLDERS_SOCKET, found);
    else if (watched->count == 1 && pipe)
        find_holder(search, pipe, watched->is_written ? HOLDERS_PIPE_READER : HOLDERS_PIPE_WRITER,
                    found);
}

/* Returns a hash of what they are. `search` may be NULL. */
static uint64_t describe(const struct thread *thread, const struct watched *watched,
                         const struct search *search, struct wait_finding *found)
{
    enum call_kind kind = thread->wait.call.kind;
    char list[WATCHED_LISTED * (WAIT_TEXT_SIZE + 2) + 1] = "";
    uint64_t identity = watched->count;
    size_t length = 0;

    *found = (struct wait_finding){.object = WIRE_OBJECT_TIMER};
    for (size_t i = 0; i < least(watched->count, WATCHED_LISTED); i++) {
        *found = (struct wait_finding){0};
        descriptors_name(thread, watched->fds[i], found);
        for (const char *at = found->text; *at; at++)
            identity = mix(identity, (uint8_t)*at);
        if (search)
            search_one(search, watched, found);
        /* Its number would tell nobody anything, and make a row for each connection. */
        if (holders_inode(found->text, "socket:["))
            strcpy(found->text, "socket");
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                                   found->text);
    }
    found->may_change = found->object == WIRE_OBJECT_PIPE || found->object == WIRE_OBJECT_SOCKET;
    found->needs_peer &= found->peer_pid != thread->process->pid;
    if (kind != CALL_POLL && kind != CALL_SELECT && kind != CALL_EPOLL)
        return identity;
    if (watched->count > WATCHED_LISTED)
        snprintf(found->text, sizeof found->text, "%u descriptors: %.200s, ...", watched->count,
                 list);
    else
        snprintf(found->text, sizeof found->text, "%.*s", WAIT_TEXT_SIZE - 1, list);
    if (watched->count || kind == CALL_EPOLL)
        found->object = WIRE_OBJECT_UNKNOWN;
    found->needs_peer = false;
    return identity;
}

/* A path may be a disk's or a FIFO's. A stat would tell, and hang where the sleeper hangs. */
static void tell_files_apart(const struct thread *thread, struct wait_finding *found)
{
    struct os_task_stat stat;
    char function[64];

    os_task_stat(thread->process->pid, thread->tid, &stat);
    if (stat.state == 'D')
        found->task_state = 'D';
    else if (os_read_file(function, sizeof function, "/proc/%d/wchan", thread->tid) > 0 &&
             strstr(function, "pipe_"))
        found->object = WIRE_OBJECT_PIPE;
    /* It has woken, so the next sleep must tell. */
    found->may_change = stat.state == 'R';
}

static void check_identity(const struct thread *thread, const struct watched *watched,
                           struct descriptors_memo *memo, uint64_t now_ns)
{
    struct wait_finding found = {.may_change = true};
    uint64_t identity =
        thread->wait.call.kind == CALL_EPOLL ? 1 : describe(thread, watched, NULL, &found);

    memo->checked_ns = now_ns;
    if (memo->first_ns && identity == memo->identity)
        return;
    found.may_change |= watched->count > 1 || found.object == WIRE_OBJECT_FILE;
    *memo = (struct descriptors_memo){.key = memo->key,
                                      .identity = identity,
                                      .first_ns = now_ns,
                                      .checked_ns = now_ns,
                                      .found = found};
}

static void search_all(const struct search *search, const struct thread *thread,
                       struct watched watched, struct wait_finding *found)
{
    if (thread->wait.call.kind == CALL_EPOLL)
        watched = watched_by_epoll(thread->tid, watched.fds[0]);
    describe(thread, &watched, search, found);
    found->may_change &= watched.count == 1;
    if (found->object == WIRE_OBJECT_FILE)
        tell_files_apart(thread, found);
}

static bool peer_has_ended(const struct tasks *tasks, const struct wait_finding *found)
{
    return found->peer_pid && !*found->peer_name && !processes_find(tasks, found->peer_pid);
}

static bool may_search(const struct descriptors_memo *memo, enum call_kind kind,
                       const struct budget *searches, uint64_t now_ns)
{
    bool is_due = memo->found.may_change &&
                  descriptors_search_is_due(memo->first_ns, memo->searched_ns, now_ns);

    is_due |= kind == CALL_EPOLL && now_ns > memo->searched_ns + EPOLL_EVERY_NS;
    return is_due && (memo->searched_ns ? budget_is_ample : budget_allows)(searches, now_ns);
}

static struct descriptors_memo *memo_of(struct descriptors *descriptors,
                                        const struct thread *thread, const struct watched *watched)
{
    uint64_t key = mix(mix(mix(0, (uint64_t)thread->process->pid), thread->wait.call.kind),
                       (uint64_t)watched->count << 1 | watched->is_written);

    for (size_t i = 0; i < WATCHED_LISTED; i++)
        key = mix(key, (uint32_t)watched->fds[i]);
    struct descriptors_memo *memo = &descriptors->memos[(key >> 32) % DESCRIPTORS_REMEMBERED];
    if (memo->key != key)
        *memo = (struct descriptors_memo){.key = key};
    return memo;
}

void descriptors_inspect(const struct tasks *tasks, struct descriptors *descriptors,
                         struct thread *thread, struct budget *searches)
{
    struct wait *wait = &thread->wait;
    uint64_t now_ns = os_now_ns(), not_before_ns = wait->since_ns;
    struct watched watched;

    if (!watched_by_call(thread->tid, &wait->call, &watched))
        return;
    struct descriptors_memo *memo = memo_of(descriptors, thread, &watched);
    if (!searches ||
        now_ns > memo->checked_ns +
                     least((memo->checked_ns - memo->first_ns) / TRUST_SHARE, TRUST_MAX_NS))
        check_identity(thread, &watched, memo, now_ns);

    if (!searches || peer_has_ended(tasks, &memo->found)) {
        memo->first_ns = now_ns;
        memo->checked_ns = now_ns;
        memo->searched_ns = 0;
        memo->found.peer_pid = 0;
        memo->found.needs_peer = false;
        not_before_ns = now_ns;
    } else if (memo->searched_ns) {
        not_before_ns = now_ns - (now_ns - memo->first_ns) / 2;
    }
    if (!searches || may_search(memo, wait->call.kind, searches, now_ns)) {
        uint64_t cpu_ns = budget_clock_ns();
        descriptors->holders.was_resting = false;
        search_all(&(struct search){tasks, descriptors, not_before_ns, !searches}, thread, watched,
                   &memo->found);
        memo->searched_ns = descriptors->holders.was_resting ? 0 : now_ns;
        if (searches)
            budget_charge(searches, now_ns, budget_clock_ns() - cpu_ns);
    }
    /* Another sleeper may have taken the memo over since the last look. */
    if (memo->searched_ns || !*wait->found.text || peer_has_ended(tasks, &wait->found))
        wait->found = memo->found;
}
