/* Points every copy of the library in a process at a recording, from inside or from outside. */
#include "client/trace/trace.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "client/trace/handover.h"
#include "client/trace/thread.h"

struct invitation {
    pid_t pid;
    struct trace_target target;
    bool from_inside;
    int status;
    uint64_t inode, base; /* of the file whose mappings are being read */
};

static bool peek(pid_t pid, uint64_t address, void *to, size_t size)
{
    return os_read_memory(pid, address, to, size) == (ssize_t)size;
}

/* The steps of trace_control_write. The kernel takes them in order. */
static int write_control(struct invitation *invitation, uint64_t address)
{
    struct trace_control seen, *remote = (struct trace_control *)(uintptr_t)address;
    if (!peek(invitation->pid, address, &seen, sizeof seen))
        return -errno;
    uint32_t odd = seen.generation | 1, even = odd + 1;
    uint8_t gate = TRACE_GATE_RECORDING;
    struct iovec from[] = {
        {&odd, 4}, {&invitation->target, sizeof seen.target}, {&even, 4}, {&gate, 1}};
    struct iovec to[] = {{&remote->generation, 4},
                         {&remote->target, sizeof seen.target},
                         {&remote->generation, 4},
                         {&remote->gate, 1}};
    return process_vm_writev(invitation->pid, from, 4, to, 4, 0) < 0 ? -errno : 0;
}

/* The list is read after the gate is set, so a thread that is not yet on it reports itself. */
static void invite_copy(struct invitation *invitation, uint64_t control)
{
    uint32_t tids[TRACE_THREADS_MAX];
    uint64_t list;

    if (invitation->from_inside && control == (uintptr_t)&trace_control)
        return;
    invitation->status = write_control(invitation, control);
    if (peek(invitation->pid, control + offsetof(struct trace_control, skipped), &list, 8) &&
        list && peek(invitation->pid, list, tids, sizeof tids))
        trace_hand_over_skipped(&invitation->target, invitation->from_inside ? 0 : invitation->pid,
                                tids, TRACE_THREADS_MAX);
}

static void search_notes(struct invitation *invitation, uint64_t address, const Elf64_Phdr *segment)
{
    struct {
        Elf64_Nhdr header;
        char name[8];
        uint8_t distance[8];
    } note;
    uint64_t end = address + (segment->p_memsz < 4096 ? segment->p_memsz : 4096), distance;

    while (segment->p_align == 4 && address + sizeof note <= end &&
           peek(invitation->pid, address, &note, sizeof note)) {
        uint64_t contents = address + sizeof note.header + (note.header.n_namesz + 3ull) / 4 * 4;
        memcpy(&distance, note.distance, sizeof distance);
        if (note.header.n_type == TRACE_NOTE_TYPE && note.header.n_descsz == sizeof distance &&
            note.header.n_namesz == sizeof TRACE_NOTE_NAME &&
            memcmp(note.name, TRACE_NOTE_NAME, sizeof TRACE_NOTE_NAME) == 0)
            invite_copy(invitation, contents + distance);
        address = contents + (note.header.n_descsz + 3ull) / 4 * 4;
    }
}

/* Only a file that the loader mapped has its code where its headers say. */
static void search_file(struct invitation *invitation, uint64_t base, uint64_t code)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[32];
    uint64_t bias = 0;
    bool loaded = false;

    if (!peek(invitation->pid, base, &header, sizeof header)) {
        if (errno == EPERM)
            invitation->status = -EPERM;
        return;
    }
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > sizeof segments / sizeof *segments ||
        !peek(invitation->pid, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return;
    for (const Elf64_Phdr *at = segments; at < segments + header.e_phnum; at++) {
        if (at->p_type == PT_LOAD && at->p_offset == 0)
            bias = base - at->p_vaddr;
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            loaded |= bias + at->p_vaddr - code < (uint64_t)getpagesize();
    }
    for (const Elf64_Phdr *at = segments; loaded && at < segments + header.e_phnum; at++)
        if (at->p_type == PT_NOTE)
            search_notes(invitation, bias + at->p_vaddr, at);
}

/* A file's mappings are listed together, and the first one holds its headers. */
static void search_mapping(void *context, const struct os_mapping *mapping)
{
    struct invitation *invitation = context;

    if (!mapping->inode)
        return;
    if (mapping->inode != invitation->inode)
        invitation->base = mapping->offset == 0 ? mapping->start : 0;
    invitation->inode = mapping->inode;
    if (mapping->executable && invitation->base)
        search_file(invitation, invitation->base, mapping->start);
}

static int invite(struct invitation *invitation)
{
    invitation->status = -ENOENT;
    os_each_mapping(invitation->pid, search_mapping, invitation);
    return invitation->status;
}

int trace_invite(pid_t pid, const struct trace_target *target)
{
    struct invitation invitation = {.pid = pid, .target = *target};
    invitation.target.flags |= TRACE_TARGET_RENEW;
    return invite(&invitation);
}

/* Rings handed over before the first call, on the environment's word, are still good. */
void trace_join(const struct trace_target *target)
{
    static pid_t joined_as;
    struct invitation invitation = {.pid = getpid(), .target = *target, .from_inside = true};

    if (joined_as == invitation.pid)
        invitation.target.flags |= TRACE_TARGET_RENEW;
    joined_as = invitation.pid;
    trace_control_write(&invitation.target);
    uint64_t list = __atomic_load_n(&trace_control.skipped, __ATOMIC_SEQ_CST);
    if (list)
        trace_hand_over_skipped(target, 0, (const uint32_t *)(uintptr_t)list, TRACE_THREADS_MAX);
    invite(&invitation);
}

void trace_leave(void)
{
    trace_control_write(&(struct trace_target){0});
    trace_thread_settle();
}
