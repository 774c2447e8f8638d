/* Why a stack does not reach its root. */
#ifndef PROFD_UNWIND_TRUNCATION_H
#define PROFD_UNWIND_TRUNCATION_H

/* Stored as the address of the stack's [truncated] frame, so a number is never reused. */
enum truncation {
    TRUNCATION_UNKNOWN = 0,
    TRUNCATION_SHORT_COPY = 1,  /* a longer copy would have held the caller */
    TRUNCATION_TOO_DEEP = 2,    /* the longest copy that there is did not */
    TRUNCATION_UNREADABLE = 3,  /* the copy ended early, at a page that could not be read */
    TRUNCATION_NO_CALLER = 4,   /* nothing leads out of the outermost frame's code */
    TRUNCATION_OTHER_STACK = 5, /* a signal handler ran on an alternate stack */
    TRUNCATION_FRAME_LIMIT = 6,
    TRUNCATION_COUNT
};

#endif
