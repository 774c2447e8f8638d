/* Opens, arms and reads the events of a trap. They write to a ring that follows the thread. */
#include "client/engines/perf/callers/trap.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cpu/cpu.h"
#include "client/os/arithmetic.h"
#include "client/os/perf_event.h"
#include "client/os/syscall.h"

enum {
    RECORD_OVERHEAD = 1024
};

static struct perf_event_attr software_event(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .config = config, .exclude_kernel = 1, .exclude_hv = 1};
}

static struct perf_event_attr breakpoint(uint64_t address)
{
    struct perf_event_attr attributes = software_event(0);

    attributes.type = PERF_TYPE_BREAKPOINT;
    attributes.bp_type = HW_BREAKPOINT_X;
    attributes.bp_addr = address;
    attributes.bp_len = CPU_BREAKPOINT_BYTES;
    return attributes;
}

static int open_idle(uint64_t config, pid_t tid)
{
    struct perf_event_attr attributes = software_event(config);

    attributes.disabled = 1;
    return os_perf_event_open(&attributes, tid, -1, -1);
}

void trap_hold_fault_events(int fds[2])
{
    fds[0] = open_idle(PERF_COUNT_SW_PAGE_FAULTS, 0);
    fds[1] = open_idle(PERF_COUNT_SW_PAGE_FAULTS_MIN, 0);
}

int trap_open(struct trap *trap, pid_t tid, uint32_t stack_bytes, size_t stacks)
{
    size_t page = (size_t)getpagesize();

    *trap = (struct trap){.tid = tid, .ring_bytes = page, .stack_bytes = stack_bytes};
    while (trap->ring_bytes < stacks * (stack_bytes + RECORD_OVERHEAD))
        trap->ring_bytes *= 2;
    if ((trap->ring_fd = open_idle(PERF_COUNT_SW_DUMMY, tid)) < 0)
        return trap->ring_fd;
    trap->control =
        mmap(NULL, page + trap->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, trap->ring_fd, 0);
    if (trap->control != MAP_FAILED)
        return 0;
    os_close_fd(trap->ring_fd);
    return -ENOBUFS;
}

void trap_close(struct trap *trap)
{
    trap_clear(trap);
    munmap(trap->control, (size_t)getpagesize() + trap->ring_bytes);
    os_close_fd(trap->ring_fd);
}

static int add_event(struct trap *trap, struct perf_event_attr *attributes, int leader)
{
    int fd = os_perf_event_open(attributes, trap->tid, -1, leader);

    if (fd >= 0)
        trap->fds[trap->fd_count++] = fd;
    return fd;
}

/* It leads a new group, or joins that of the trap's first event. */
static int add_firing(struct trap *trap, struct perf_event_attr attributes, uint64_t period,
                      uint32_t stack_bytes, bool joins)
{
    attributes.disabled = !joins;
    attributes.sample_period = period;
    /* The beginning of a fault says no more than it must, since saying it lengthens the fault. */
    attributes.sample_type =
        PERF_SAMPLE_READ | (joins ? 0 : PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.sample_regs_user = cpu_perf_registers;
    attributes.sample_stack_user = stack_bytes;
    int fd = add_event(trap, &attributes, joins ? trap->fds[0] : -1);

    trap->leaders += fd >= 0 && !joins;
    return fd < 0 ? fd : (int)OS_SYSCALL(SYS_ioctl, fd, PERF_EVENT_IOC_SET_OUTPUT, trap->ring_fd);
}

int trap_set_pair(struct trap *trap, uint64_t site)
{
    struct perf_event_attr entry = breakpoint(cpu_call_entry(site));
    struct perf_event_attr way_out = breakpoint(site);

    /* These records tell whether the thread had a CPU when it was armed. */
    way_out.context_switch = 1;
    int status = add_firing(trap, way_out, 1, trap->stack_bytes, false);
    if (status == 0)
        status = add_event(trap, &entry, trap->fds[0]);
    if (status < 0)
        trap_clear(trap);
    return status < 0 ? status : 0;
}

void trap_time_faults(struct trap *trap, uint64_t period)
{
    if (add_firing(trap, software_event(PERF_COUNT_SW_PAGE_FAULTS_MIN), period, trap->stack_bytes,
                   false) == 0 &&
        add_firing(trap, software_event(PERF_COUNT_SW_PAGE_FAULTS), period, 0, true) == 0 &&
        add_firing(trap, software_event(PERF_COUNT_SW_PAGE_FAULTS), period, 0, true) == 0)
        OS_SYSCALL(SYS_ioctl, trap->fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

int trap_set_exits(struct trap *trap, const uint64_t *sites, size_t count)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < count; i++)
        status = add_firing(trap, breakpoint(sites[i]), 1, 0, false);
    if (status < 0)
        trap_clear(trap);
    return status;
}

/* Events are opened anew each time, since one that has fired stays dead on newer kernels. */
void trap_clear(struct trap *trap)
{
    while (trap->fd_count)
        os_close_fd(trap->fds[--trap->fd_count]);
    trap->leaders = 0;
    trap->has_records = trap->began_off_cpu = false;
    __atomic_store_n(&trap->control->data_tail,
                     __atomic_load_n(&trap->control->data_head, __ATOMIC_ACQUIRE),
                     __ATOMIC_RELEASE);
}

void trap_arm(struct trap *trap)
{
    for (size_t i = 0; i < trap->leaders; i++)
        OS_SYSCALL(SYS_ioctl, trap->fds[i], PERF_EVENT_IOC_REFRESH, 1);
}

static void parse(const uint64_t *at, const uint64_t *end, struct trap_firing *firing)
{
    uint64_t events = *at++;

    *firing =
        (struct trap_firing){.cpu_ns = at[0], .exits = at[1], .entries = events > 1 ? at[2] : 0};
    at += 1 + events;
    if (at == end || *at++ != PERF_SAMPLE_REGS_ABI_64)
        return;
    cpu_registers_from_perf(at, firing->sample.registers);
    firing->sample.known_registers = CPU_ALL_REGISTERS;
    at += WIRE_REGISTERS;
    uint64_t room = *at++;
    firing->stack = room ? (const uint8_t *)at : NULL;
    firing->sample.stack_bytes = room ? (uint32_t)at[room / sizeof *at] : 0;
}

bool trap_take(struct trap *trap, void *room, struct trap_firing *firing)
{
    const uint8_t *data = (const uint8_t *)trap->control + getpagesize();
    uint64_t head = __atomic_load_n(&trap->control->data_head, __ATOMIC_ACQUIRE);

    for (uint64_t tail = trap->control->data_tail; tail < head;) {
        size_t offset = tail & (trap->ring_bytes - 1);
        struct perf_event_header header = *(const struct perf_event_header *)(data + offset);
        size_t before_end = least(header.size, trap->ring_bytes - offset);

        if (!trap->has_records && header.type != PERF_RECORD_LOST) {
            trap->has_records = true;
            trap->began_off_cpu =
                header.type == PERF_RECORD_SWITCH && !(header.misc & PERF_RECORD_MISC_SWITCH_OUT);
        }
        if (header.type == PERF_RECORD_SAMPLE) {
            memcpy(room, data + offset, before_end);
            memcpy((uint8_t *)room + before_end, data, header.size - before_end);
        }
        __atomic_store_n(&trap->control->data_tail, tail += header.size, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SAMPLE) {
            parse((const uint64_t *)room + 1,
                  (const uint64_t *)room + header.size / sizeof(uint64_t), firing);
            return true;
        }
    }
    return false;
}
