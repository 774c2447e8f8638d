/* The records that a client sends to the daemon. wire.md explains how they fit together. */
#ifndef PROFD_SCHEMA_WIRE_H
#define PROFD_SCHEMA_WIRE_H

#include "schema/cpu.h"

#define WIRE_MAGIC 0x44465250u /* "PRFD" */
#define WIRE_VERSION 1

#define WIRE_ALIGNED(size) (((size) + WIRE_ALIGN - 1) / WIRE_ALIGN * WIRE_ALIGN)

enum {
    WIRE_ALIGN = 8,
    WIRE_RECORD_MAX = 1 << 20,
    WIRE_ID_SIZE = 16, /* 1 to 15 characters of [0-9a-z], padded with NULs */
    WIRE_NAME_SIZE = 128,
    WIRE_THREAD_NAME_SIZE = 16,
    WIRE_REGISTERS = 17,
    WIRE_STACK_MAX = 512 << 10,
    WIRE_MIRROR_SIZE = 2 << 20,
    WIRE_KERNEL_FRAMES_MAX = 128,
    WIRE_SAMPLE_STACK_MAX = 63 << 10, /* a perf record must fit in 64 KiB */
    WIRE_FILES_MAX = 4096,
    WIRE_SCRIPT_FRAMES_MAX = 1024,
};

/* A number is never reused. 64 to 95 belong to trace.h, and 96 to 127 to control.h. */
enum wire_type {
    WIRE_HELLO = 1,
    WIRE_PROCESS = 2,
    WIRE_PROCESS_END = 3,
    WIRE_THREAD = 4,
    WIRE_THREAD_END = 5,
    WIRE_FILE = 6,
    WIRE_MAP = 7,
    WIRE_STACK = 8,
    WIRE_SLICE = 9,
    WIRE_ASLEEP = 10,
    WIRE_RUN = 11,
    WIRE_USAGE = 12,
    WIRE_QUALITY = 13,
    WIRE_JIT = 14,
    WIRE_NOTE = 15,
    WIRE_BYE = 16,
    WIRE_ADVICE = 17, /* from the daemon */
    WIRE_WAIT = 18,
    WIRE_SCRIPT_FUNCTION = 22,
    WIRE_SPEED = 23,
};

/*
 * The fixed part of each record, as first released. These never change: a reader refuses less,
 * takes the later fields that a record leaves out as zero, and skips those that it does not know.
 */
enum wire_least_size {
    WIRE_HELLO_LEAST = 192,
    WIRE_PROCESS_LEAST = 48,
    WIRE_PROCESS_END_LEAST = 24,
    WIRE_THREAD_LEAST = 48,
    WIRE_THREAD_END_LEAST = 24,
    WIRE_FILE_LEAST = 16,
    WIRE_MAP_LEAST = 40,
    WIRE_STACK_LEAST = 208,
    WIRE_SLICE_LEAST = 32, /* and ASLEEP */
    WIRE_RUN_LEAST = 56,
    WIRE_USAGE_LEAST = 40,
    WIRE_QUALITY_LEAST = 64,
    WIRE_JIT_LEAST = 32,
    WIRE_NOTE_LEAST = 24,
    WIRE_BYE_LEAST = 16,
    WIRE_ADVICE_LEAST = 16,
    WIRE_WAIT_LEAST = 72,
    WIRE_SCRIPT_FUNCTION_LEAST = 32,
    WIRE_SPEED_LEAST = 24,
};

struct wire_header {
    uint32_t size; /* of the whole record; a multiple of WIRE_ALIGN */
    uint16_t type;
    uint16_t tail_offset; /* where the part of variable length starts; 0 if there is none */
};

enum wire_role {
    WIRE_ROLE_SAMPLER = 1, /* the recording is live while one of these is connected */
    WIRE_ROLE_TRACE = 2,   /* hands over zone rings, and leaves; see trace.h */
    WIRE_ROLE_CONTROL = 3, /* a command that asks the daemon something; see control.h */
};

enum wire_hello_flag {
    WIRE_HELLO_CPU_TIME = 1 << 0, /* write threadCPUDelta */
    WIRE_HELLO_KEEP = 1 << 1,     /* made on purpose: retention leaves it alone */
    /* The sampler is not in the target, so its silence says nothing of the target's fate. */
    WIRE_HELLO_OUTSIDE = 1 << 2,
    WIRE_HELLO_DEFAULT_RATE = 1 << 3, /* nobody asked for this interval */
    WIRE_HELLO_INNER_IDS = 1 << 4,    /* its ids are of a pid namespace below the daemon's */
};

/* Opens every connection. The first sampler to name a recording creates it; the others join. */
struct wire_hello {
    struct wire_header header;
    uint32_t magic;
    uint16_t version;
    uint16_t role;
    char recording[WIRE_ID_SIZE];
    uint64_t time_ns; /* CLOCK_MONOTONIC, like every other time */
    uint64_t wall_ns; /* CLOCK_REALTIME at that moment */
    uint32_t pid;
    uint32_t flags;
    uint64_t interval_ns;
    char name[WIRE_NAME_SIZE];
    /* ELF's e_machine. 0 is a first client: it runs on x86-64, and its KEEP implies OUTSIDE. */
    uint16_t architecture;
    uint16_t reserved[3];
};

enum wire_process_event {
    WIRE_PROCESS_SEEN = 0,   /* its mappings follow */
    WIRE_PROCESS_FORKED = 1, /* it starts with its parent's mappings and command line */
    WIRE_PROCESS_EXECED = 2, /* its mappings are gone */
};

/* Tail: the command line, as text. */
struct wire_process {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t event;
    uint32_t reserved;
    char name[WIRE_THREAD_NAME_SIZE];
};

enum wire_ending {
    WIRE_ENDING_NONE = 0,     /* it was still running */
    WIRE_ENDING_UNKNOWN = 1,  /* it ended, and nothing says how */
    WIRE_ENDING_EXITED = 2,   /* code is its exit status */
    WIRE_ENDING_SIGNALED = 3, /* code is the signal */
    WIRE_ENDING_VANISHED = 4, /* its own client fell silent: a crash, a kill or an exec */
};

struct wire_process_end {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t pid;
    uint16_t ending;
    uint16_t code;
};

enum wire_thread_flag {
    WIRE_THREAD_SKIPPED = 1 << 0,
};

/* Announces a thread, or renames it. */
struct wire_thread {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    uint32_t inner_tid; /* as the thread knows itself, in its own pid namespace */
    uint32_t flags;
    char name[WIRE_THREAD_NAME_SIZE];
};

struct wire_thread_end {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t tid;
    uint32_t reserved;
};

/* Takes the next descriptor passed on this connection: an ELF file, or its image from memory. */
struct wire_file {
    struct wire_header header;
    uint32_t file; /* 1 to WIRE_FILES_MAX; a number used again names the new file */
    uint32_t reserved;
};

/* An executable mapping, which replaces whatever it overlaps. Tail: its path, as text. */
struct wire_map {
    struct wire_header header;
    uint32_t pid;
    uint32_t file; /* 0 if there is none */
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
};

enum wire_state {
    WIRE_STATE_USER = 0,
    WIRE_STATE_KERNEL = 1,
    WIRE_STATE_PREEMPTED = 2,
    WIRE_STATE_LOCK = 3,
    WIRE_STATE_IDLE = 4,
    WIRE_STATE_COUNT
};

/* How a running thread came to be in the kernel. */
enum wire_entry {
    WIRE_ENTRY_UNKNOWN = 0,
    WIRE_ENTRY_CALL = 1, /* the one that ends at its program counter */
    WIRE_ENTRY_FAULT = 2,
};

/*
 * A sample of a running thread (User or Kernel), or a sleeper's stack (Idle), which a later
 * record puts to use. Tail: kernel_frames addresses, leaf first, then patches to the mirror.
 */
struct wire_stack {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t weight_ns; /* the CPU time that a sample stands for */
    uint32_t tid;
    uint16_t state;
    uint16_t kernel_frames;
    uint32_t mirror_offset; /* once patched, the mirror holds the stack from here */
    uint32_t stack_bytes;   /* counted up from the stack pointer */
    uint32_t known_registers;
    int32_t syscall;                    /* of a sleeper or an entry; -1 if none, or unknown */
    uint64_t arguments[3];              /* of that call */
    uint64_t registers[WIRE_REGISTERS]; /* by DWARF number, from CPU_FIRST_REGISTER on */
    /* From the record's start; 0 if there are none. They reach to the tail, or to the end. */
    uint32_t sections_offset;
    uint8_t entry;
    uint8_t is_catch; /* its weight is no time of its own, but a claim on pooled Kernel time */
    uint16_t reserved;
};

/*
 * More about a stack: followed by size bytes, padded to WIRE_ALIGN. A reader skips the tags that it
 * does not know. A tag is never reused.
 */
struct wire_section {
    uint32_t tag;
    uint32_t size;
};

enum wire_section_tag {
    WIRE_SECTION_SCRIPT = 2,
};

enum wire_script_flag {
    WIRE_SCRIPT_CUT = 1 << 0,        /* its outermost callers are missing */
    WIRE_SCRIPT_ALONE = 1 << 1,      /* read at another moment than the native stack, if any */
    WIRE_SCRIPT_UNFINISHED = 1 << 2, /* what the innermost frame had called is not known */
};

/* The frames of a script. Followed by them, leaf first. */
struct wire_script {
    uint64_t evaluator; /* an address in the function that runs them, if they have no anchor */
    uint32_t flags;
    uint32_t reserved;
};

struct wire_script_frame {
    uint64_t function;
    uint64_t anchor;   /* an address in the native frame that runs it; 0 for that of its caller */
    uint32_t position; /* as its function's line_format says */
    uint32_t reserved;
};

enum wire_line_format {
    WIRE_LINES_PLAIN = 0,       /* a position is a line */
    WIRE_LINES_PYTHON_3_10 = 1, /* it counts bytes of bytecode, and the table is co_linetable */
    WIRE_LINES_PYTHON_3_11 = 2, /* likewise, in the form that it has had since */
};

/* Says what a number stands for, in the whole recording. Tail: its name, file and line table. */
struct wire_script_function {
    struct wire_header header;
    uint64_t function;
    uint32_t first_line;
    uint16_t name_bytes, file_bytes;
    uint32_t line_format, line_bytes;
};

/* Followed by size bytes, padded to WIRE_ALIGN. */
struct wire_patch {
    uint32_t offset; /* from mirror_offset */
    uint32_t size;
};

enum wire_slice_stack {
    WIRE_SLICE_NOT_SAMPLED = 0,
    WIRE_SLICE_KERNEL = 1,
    WIRE_SLICE_LAST_SAMPLE = 2,
    WIRE_SLICE_LAST_SLEEP = 3, /* the daemon then tells Lock from Idle */
    WIRE_SLICE_LOST = 4,
};

/* Time of one thread that no sample stands for. As WIRE_ASLEEP: a sleep that has not ended. */
struct wire_slice {
    struct wire_header header;
    uint64_t time_ns; /* its start */
    uint64_t duration_ns;
    uint32_t tid;
    uint8_t state;
    uint8_t stack;
    uint8_t suspended;      /* a whole sleep between two runs, which ends a WIRE_ASLEEP */
    uint8_t is_pooled;      /* catches may give it a stack */
    uint64_t stands_for_ns; /* of a sleep that was caught: its claim on the pooled ones */
};

/* What a sleep turned out to wait on. These are stored, so a number is never reused. */
enum wire_object {
    WIRE_OBJECT_UNKNOWN = 0,
    WIRE_OBJECT_MUTEX = 1,  /* or an rwlock: one that names its owner */
    WIRE_OBJECT_THREAD = 2, /* the futex that a thread's end clears */
    WIRE_OBJECT_PIPE = 3,
    WIRE_OBJECT_SOCKET = 4,
    WIRE_OBJECT_FILE = 5,
    WIRE_OBJECT_TIMER = 6,            /* a timerfd, or a poll of no descriptor */
    WIRE_OBJECT_KERNEL_FUNCTION = 7,  /* the call is hidden, and the text is the thread's wchan */
    WIRE_OBJECT_INTERPRETER_LOCK = 8, /* such as Python's GIL */
};

/*
 * What the sleep that began at since_ns waits for. A later one on the same sleep replaces it.
 * Tail: a path, an address or a list of them, as text.
 */
struct wire_wait {
    struct wire_header header;
    uint64_t time_ns; /* when this was found; of a handover, when that was */
    uint64_t since_ns;
    uint64_t address; /* of a lock or a futex */
    uint32_t tid;
    uint32_t peer_pid, peer_tid; /* 0 if unknown */
    uint32_t cycle;              /* in a deadlock since time_ns: the tid of one thread in it */
    uint8_t object;
    uint8_t task_state;  /* the letter in /proc/PID/stat; 0 if it was not read */
    uint8_t is_handover; /* the peer has changed, and the earlier one was right until time_ns */
    uint8_t reserved[5];
    char peer_name[WIRE_THREAD_NAME_SIZE]; /* of one that is not in the recording */
};

/* A "Thread Running" marker, or a piece of one. */
struct wire_run {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t duration_ns;
    uint64_t cpu_ns;
    uint64_t slept_ns;
    uint32_t tid;
    uint32_t sleeps;    /* short ones, merged in */
    uint32_t continues; /* 1 if it extends the thread's previous piece */
    uint32_t reserved;
};

struct wire_usage {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t resident_bytes;
    uint64_t cpu_ns; /* of the process, since it started */
    uint32_t pid;
    uint32_t reserved;
};

/* How fast a CPU that the target was running on ran the loop in daemon/cpu/yardstick.c. */
struct wire_speed {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t rounds_a_ms;
};

enum wire_engine {
    WIRE_ENGINE_NONE = 0, /* the connection only holds the recording open */
    WIRE_ENGINE_PERF = 1,
    WIRE_ENGINE_TIMER = 2,
    WIRE_ENGINE_POLL = 3,
    WIRE_ENGINE_PAUSE = 4,
    WIRE_ENGINE_COUNT
};

/* Totals since this connection began. Sent often, since it also tells how far time has got. */
struct wire_quality {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t samples_taken; /* sent and lost */
    uint64_t samples_lost;
    uint64_t records_lost; /* all other kinds */
    uint64_t own_cpu_ns;   /* of the sampler */
    uint64_t switches;
    uint32_t engine;
    uint32_t stack_bytes;
};

enum wire_jit_format {
    WIRE_JIT_PERF_MAP = 1,
    WIRE_JIT_DUMP = 2,
};

enum wire_jit_flag {
    WIRE_JIT_FIRST_BYTES = 1 << 0, /* of a perf map, which may have been written anew */
};

/* Tail: the next size bytes of a process's perf map or jitdump file. */
struct wire_jit {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t pid;
    uint32_t format;
    uint32_t size;
    uint32_t flags;
};

enum wire_note_flag {
    WIRE_NOTE_WARNING = 1 << 0, /* one of the profile's warnings; the text names what to do */
};

/* Tail: a sentence on what limits this recording, as text. */
struct wire_note {
    struct wire_header header;
    uint64_t time_ns;
    uint64_t duration_ns; /* of a gap in the recording, which the text explains; else 0 */
    uint32_t flags;
    uint32_t reserved;
};

/* The sampler is stopping on purpose. */
struct wire_bye {
    struct wire_header header;
    uint64_t time_ns;
};

/* Stacks are being cut: copy at least this much. */
struct wire_advice {
    struct wire_header header;
    uint32_t sample_stack_bytes;
    uint32_t sleep_stack_bytes;
};

#endif
