/* Tells the guest when threads begin and end, which perf events would do by themselves. */
#ifndef PROFD_PRELOAD_THREADS_H
#define PROFD_PRELOAD_THREADS_H

/* Call it on the main thread, which no wrapper has started and which may end before the others. */
void threads_watch_main(void);

#endif
