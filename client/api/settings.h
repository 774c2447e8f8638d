/* Reads the capture settings from a program's options and the PROFD_* variables. */
#ifndef PROFD_API_SETTINGS_H
#define PROFD_API_SETTINGS_H

#include "client/include/profd.h"
#include "client/sampler/sampler.h"

/* Set by `record`, which samples from outside, so that no second sampler starts. */
#define SETTINGS_OUTSIDE_VARIABLE "PROFD_SAMPLED_FROM_OUTSIDE"

/* Follows enum profd_engine. Only a sampler outside can have it. */
enum settings_engine {
    SETTINGS_ENGINE_PAUSE = PROFD_ENGINE_TIMER + 1
};

/* Returns NULL, or what a good value looks like. */
const char *settings_parse_rate(const char *text, uint32_t *rate_hz);

/* options may be NULL. On failure, `message` has the cause and the fix. */
int settings_read(const struct profd_options *options, struct sampler_settings *settings,
                  bool *dormant, char message[SAMPLER_MESSAGE_SIZE]);

#endif
