/* The life of the sampler's threads in a host, for the preload library's use. */
#ifndef PROFD_API_START_H
#define PROFD_API_START_H

#include <stdbool.h>

/* As profd_start(NULL), but the program's own start and stop then leave it alone. */
int start_preloaded(void);

/* The recording that this process and its children belong to. */
const char *start_recording(void);

/* These three are async-signal-safe, keep errno, and do nothing in the child of a vfork. */
void start_hurry(void); /* has the sampler look now, and does not wait for it */
void start_flush(void);
void start_exiting(int status);

/* Some calls need the process to have no other thread. True if start_resume is to follow. */
bool start_pause(void);
void start_resume(void);

#endif
