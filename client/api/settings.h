/* Reads the capture settings from a program's options and the PROFD_* variables. */
#ifndef PROFD_API_SETTINGS_H
#define PROFD_API_SETTINGS_H

#include "client/include/profd.h"
#include "client/sampler/sampler.h"

/* Set by `record` when it samples from outside, so that no second sampler starts. */
#define SETTINGS_OUTSIDE_VARIABLE "PROFD_SAMPLED_FROM_OUTSIDE"
/* Set by `record` when it does not: a file that it removes when the recording ends. */
#define SETTINGS_LEASE_VARIABLE "PROFD_LEASE"

/* Each returns NULL, or what a good value looks like. */
const char *settings_parse_rate(const char *text, uint32_t *rate_hz);
const char *settings_parse_engine(const char *text, uint32_t *engine);

/* options may be NULL. On failure, `message` has the cause and the fix. */
int settings_read(const struct profd_options *options, struct sampler_settings *settings,
                  bool *dormant, char message[SAMPLER_MESSAGE_SIZE]);

#endif
