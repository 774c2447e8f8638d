/* Which CPython a process runs, and where that version keeps what. */
#ifndef PROFD_SCRIPTS_PYTHON_LAYOUT_H
#define PROFD_SCRIPTS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All are in the dynamic symbol table, so a stripped build has them. */
#define PYTHON_SYMBOLS(X)                                                                          \
    X(RUNTIME, _PyRuntime)                                                                         \
    X(CODE_TYPE, PyCode_Type)                                                                      \
    X(EVALUATOR, _PyEval_EvalFrameDefault)                                                         \
    X(VERSION, Py_Version) /* from 3.11 */                                                         \
    X(SINCE_3_10, Py_NewRef)                                                                       \
    X(DEBUG_BUILD, _Py_NegativeRefcount)                                                           \
    X(FREE_THREADED_BUILD, _Py_DecRefShared)

enum python_symbol {
#define X(key, name) PYTHON_##key,
    PYTHON_SYMBOLS(X)
#undef X
    PYTHON_SYMBOL_COUNT
};

/* The same in every version that has them. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_THREAD_INTERPRETER = 16,
    PYTHON_CHUNK_PREVIOUS = 0,
    PYTHON_CHUNK_SIZE = 8,
    PYTHON_CHUNK_TOP = 16,
    PYTHON_CHUNK_DATA = 24,
    PYTHON_GIL_HOLDER = 8,
    PYTHON_GIL_LOCKED = 16,
    PYTHON_GIL_BYTES = 208,
    PYTHON_GENERATORS_FRAME = 1,      /* as a frame's owner */
    PYTHON_3_10_FRAME_GENERATOR = 88, /* before frames had owners */
};

/* Offsets in bytes, for 64-bit builds. A member that a version lacks is 0. */
struct python_layout {
    uint16_t minor;
    struct {
        uint16_t interpreters, gil;
    } runtime;
    struct {
        uint16_t next, threads, gil;
    } interpreter;
    struct {
        uint16_t frame, c_frame, pthread, tid, chunk, bytes; /* the stack's top follows `chunk` */
    } thread;
    struct {
        uint16_t frame, previous;
    } c_frame;
    struct {
        uint16_t previous, code, globals, instruction, owner, bytes;
    } frame;
    struct {
        uint16_t file, name, first_line, line_table, first_traceable, instructions, bytes;
    } code;
    struct {
        uint16_t ascii, wide;
    } string;
    uint8_t entry_owner; /* from this owner up, a frame only marks an entry into the evaluator */
};

struct python {
    struct python_layout layout;
    uint64_t symbols[PYTHON_SYMBOL_COUNT]; /* 0 if missing */
};

/* Fills in the layout from the symbols. Returns NULL, or what kind of Python it cannot read. */
const char *python_recognize(struct python *python, pid_t tid);

#endif
