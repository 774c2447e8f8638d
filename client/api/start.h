/* The life of the sampler in a host, for the preload library's use. */
#ifndef PROFD_API_START_H
#define PROFD_API_START_H

#include <stdbool.h>
#include <sys/types.h>

/* As profd_start(NULL), but the program's own start and stop then leave it alone. */
int start_preloaded(void);

/* The recording that this process and its children belong to. */
const char *start_recording(void);

/*
 * The rest keep errno. They do nothing after a vfork, unless a filter keeps them from asking for
 * the pid. These three are async-signal-safe.
 */
pid_t start_sampler_tid(void); /* or 0 if this process has none */
void start_flush(void);
void start_exiting(int status);

/* Some calls need our threads gone. True if start_resume may follow. */
bool start_pause(void);
void start_resume(void);

/* The caller is about to put itself under a seccomp filter, which might forbid any of our calls. */
void start_note_filter(void);

#endif
