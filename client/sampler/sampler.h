/* The one sampler. It takes a pid, and runs on whichever thread calls sampler_step. */
#ifndef PROFD_SAMPLER_SAMPLER_H
#define PROFD_SAMPLER_SAMPLER_H

#include "client/tasks/target.h"

struct sampler;

/* Connects and starts the engine. On failure, `message` has the cause and the fix. */
int sampler_open(const struct sampler_settings *settings, const struct sampler_target *target,
                 struct sampler **sampler, char message[SAMPLER_MESSAGE_SIZE]);

/* Does what is due, and returns the time until more will be. */
uint64_t sampler_step(struct sampler *sampler);

/* After a step: a descriptor that turns readable if the next is due sooner, or -1. */
int sampler_descriptor(const struct sampler *sampler);

/* Sends everything up to now, as far as the socket takes it. */
void sampler_flush(struct sampler *sampler);

/* A process that it follows beside the target, and that has not ended; 0 if there is none. */
pid_t sampler_survivor(const struct sampler *sampler);

void sampler_each_process(const struct sampler *sampler, void (*visit)(void *context, pid_t pid),
                          void *context);

/* A child of the caller's that is no part of the target. It takes the place of an earlier one. */
void sampler_leave_out(struct sampler *sampler, pid_t pid);

/*
 * The CPU of a running thread, chosen at random, or -1. The caller will soon preempt that thread
 * for a moment, which is not to be taken for a sleep.
 */
int sampler_borrow_cpu(struct sampler *sampler);
void sampler_put_speed(struct sampler *sampler, uint64_t time_ns, uint64_t rounds_a_ms);

bool sampler_is_connected(const struct sampler *sampler);
struct wire_quality sampler_quality(const struct sampler *sampler);

/* After the daemon has gone, tries to carry on with a new one. */
int sampler_reconnect(struct sampler *sampler);

/* Puts a sentence into the profile. With since_ns, it marks a gap from then until now. */
void sampler_note(struct sampler *sampler, uint64_t since_ns, const char *text);

/* Adds to the profile's warnings. It must name something that the user can do. */
void sampler_warn(struct sampler *sampler, const char *text);

/* Marks the time without a daemon, which was last there at since_ns. */
void sampler_note_gap(struct sampler *sampler, uint64_t since_ns);

/* Sends the rest and says goodbye. It waits for the daemon for patience_ns at the most. */
void sampler_finish(struct sampler *sampler, enum wire_ending ending, int code,
                    uint64_t patience_ns);
void sampler_free(struct sampler *sampler); /* takes NULL */

/* A new recording ID. */
void sampler_make_id(char id[WIRE_ID_SIZE]);

#endif
