# Two threads that both want the interpreter.

def rival
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.6
  5000.times { |i| i * i } while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

Array.new(2) { Thread.new { rival } }.each(&:join)
