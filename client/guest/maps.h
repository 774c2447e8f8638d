/*
 * The host's own list of its mappings. A heap sample can come from the first or the last moment of
 * a program, which may be gone before the sampler has read /proc.
 */
#ifndef PROFD_GUEST_MAPS_H
#define PROFD_GUEST_MAPS_H

/* Each writes it to the ring. They are async-signal-safe, and keep errno. */
void guest_maps_report_start(void);

/* Not under a seccomp filter, which may have come to forbid opening files. */
void guest_maps_report_end(void);

#endif
