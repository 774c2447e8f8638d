// The short boot of ./dev test: what a user of Debian 12 meets first.
import { DEFAULT_JOBS } from './lib/defaults.mjs';
import { testGuest } from './lib/guest.mjs';

testGuest('as it is shipped', DEFAULT_JOBS, { series: ['6.1'] });
