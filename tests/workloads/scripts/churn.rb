# Starts and ends threads and fibers, and compacts the heap, which relies on a handler for SIGSEGV.

def fib(depth) = depth < 2 ? depth : fib(depth - 1) + fib(depth - 2)

round = 0
while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 2
  fib(12)
  Array.new(4) { Thread.new { fib(4) } }.each(&:join)
  40.times { Fiber.new { fib(2) }.resume }
  GC.compact if ((round += 1) % 300).zero?
end
puts 'survived'
