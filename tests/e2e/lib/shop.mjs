// The C++ workload whose threads, callers and lines are known.
import { workloadSource } from './sampling.mjs';

/** Builds it in the sandbox, and gives its path. */
export async function buildShop(box) {
  const flags = ['-O2', '-g', '-fno-optimize-sibling-calls', '-pthread'];
  await box.run('g++', [...flags, workloadSource('shop.cpp'), '-o', 'shop']);
  return box.path('shop');
}
