/* One line for a person: what failed, on what, and what to do next. */
#ifndef PROFD_BASE_ERROR_H
#define PROFD_BASE_ERROR_H

#include <stdio.h>

struct error {
    char text[512];
};

/* Fills the error and gives code, a negative errno, so that a caller can return it. */
#define error_set(error, code, ...)                                                                \
    ({                                                                                             \
        int error_code_ = (code);                                                                  \
        error_format(error, __VA_ARGS__);                                                          \
        error_code_;                                                                               \
    })

__attribute__((format(printf, 2, 3))) void error_format(struct error *error, const char *format,
                                                        ...);

#endif
