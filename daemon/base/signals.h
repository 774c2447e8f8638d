/* The names of signals. The C library has them only from glibc 2.32 on. */
#ifndef PROFD_BASE_SIGNALS_H
#define PROFD_BASE_SIGNALS_H

/* Such as "SIGSEGV"; NULL for a signal that has only a number. */
const char *signals_name(int signal);

#endif
