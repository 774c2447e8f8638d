// 60% of its time is in sixty, and 40% in forty. They are too large for V8 to inline.
const work = (name) =>
  new Function(`return function ${name}(steps) {
    let x = 1;
    while (steps--) { ${'x = (x * 31 + steps) | 0;'.repeat(64)} }
    return x;
  }`)();
const [sixty, forty] = ['sixty', 'forty'].map(work);

function main() {
  let total = 0;
  while (process.cpuUsage().user < 1.5e6) total += sixty(6000) + forty(4000);
  return total;
}

main();
