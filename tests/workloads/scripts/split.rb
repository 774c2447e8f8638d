# split.rb MICROSECONDS SECONDS: 60% of its time is under sixty, and 40% under forty.

def left(steps)
  steps -= 1 while steps.positive?
end

def right(steps)
  steps -= 1 while steps.positive?
end

def sixty(steps) = left(steps)
def forty(steps) = right(steps)
def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

start = cpu_time
2000.times { left(200) }
steps = (ARGV[0].to_f * 0.4 / (cpu_time - start)).round
finish = cpu_time + ARGV[1].to_f
while cpu_time < finish
  (1 + (2000 / ARGV[0].to_i)).times do
    sixty(steps)
    forty(steps)
    sixty(steps)
    forty(steps)
    sixty(steps)
  end
end
