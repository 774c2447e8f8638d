/*
 * Measures how fast the target's CPU runs while it is recorded. A neighbour on the same core can
 * halve that, and no clock shows it.
 */
#ifndef PROFD_CLI_CALIBRATION_H
#define PROFD_CLI_CALIBRATION_H

#include "client/sampler/sampler.h"

struct calibration;

/* NULL, after a warning in the profile, if it can have no thread. Block signals first. */
struct calibration *calibration_start(struct sampler *sampler);

/* Between the sampler's steps. These take NULL. */
void calibration_tend(struct calibration *calibration);
void calibration_stop(struct calibration *calibration);

#endif
