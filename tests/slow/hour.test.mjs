// The longest recording that is promised to load, at the default rate.
import test from 'node:test';
import { loadAnHour } from '../e2e/lib/exports.mjs';

test('an hour of 64 threads at 1 kHz loads in the viewer in both formats', (t) =>
  loadAnHour(t, 1000));
