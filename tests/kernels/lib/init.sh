#!/bin/sh
# A guest's first process. It runs each job in /jobs, prints what the job left, and powers off.
/busybox/busybox --install -s /busybox
export PATH=/usr/bin:/bin:/busybox
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /tmp /dev/shm
chmod 1777 /tmp /dev/shm
chmod 755 /
ip link set lo up
echo "@release $(uname -r)"

# Each job starts from the kernel's own settings, whatever the last one changed.
defaults=$(sysctl kernel.perf_event_paranoid kernel.perf_event_mlock_kb kernel.kptr_restrict \
    kernel.yama.ptrace_scope | tr -d ' ')

for job in /jobs/*; do
    echo "$defaults" | xargs sysctl -qw
    mkdir "$job/out"
    cd "$job/out" || break
    dmesg -c >/dev/null
    echo "@begin ${job##*/}"
    setsid timeout -s KILL 120 /bin/sh ../start </dev/null >log 2>&1 &
    wait $!
    echo $? >status
    kill -KILL "-$!" 2>/dev/null
    dmesg >kernel.log
    echo "@files ${job##*/}"
    tar -cz . | base64
    echo "@end ${job##*/}"
    cd / && rm -rf "$job"
done
# Setting the terminal waits until its output has gone.
stty sane
poweroff -f
