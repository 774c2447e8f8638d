/* The ID by which a binary is known: lower-case hex. */
#ifndef PROFD_BINARY_ID_H
#define PROFD_BINARY_ID_H

enum {
    BINARY_ID_SIZE = 65 /* with its NUL */
};

#endif
