#!/bin/sh
# Commands in single quotes are expanded by the shell that runs them.
# shellcheck disable=SC2016
# Runs inside test_agent_cgroups.py's guest, under systemd. Each "@NAME VALUE" line is a finding.
export PATH=/bin:/usr/bin HADOOP_CONF_DIR=/etc/heddle
slice=/sys/fs/cgroup/system.slice
cd / || exit

found() { printf '@%s %s\n' "$1" "$(printf %s "$2" | tr '\n' ' ')"; }
await() {
  for _ in $(seq 300); do eval "$1" >/dev/null 2>&1 && return; sleep 0.3; done
  echo "gave up waiting for: $1"
  tail -n 20 /tmp/*.log
  dmesg | tail -n 40
  ps -o pid,ppid,rss,stat,args
  poweroff -f
}
# Starts a unit, and notes what its agent says of isolation.
start_agent() {
  : >/tmp/agent.log
  systemctl start "$2"
  await 'grep Registered /tmp/agent.log'
  found "$1" "$(grep Isolation /tmp/agent.log)"
}
# A task that notes its pid, and runs a command once /tmp/NAME.go exists.
task() {
  heddle run --detach --resources "$2" -- sh -c \
    "echo \$\$ >/tmp/$1.pid; until [ -e /tmp/$1.go ]; do sleep 1; done; $3" >"/tmp/$1.app"
  await "[ -s /tmp/$1.pid ]"
}
group() { echo "/sys/fs/cgroup$(cut -d: -f3 "/proc/$(cat "/tmp/$1.pid")/cgroup")"; }
limits() { cat "$(group "$1")/$2" "$(group "$1")/cpu.weight" "/proc/$(cat "/tmp/$1.pid")/oom_score_adj"; }
report() { heddle status --json "$(cat "/tmp/$1.app")"; }
hold() { echo "dd if=/dev/zero bs=$1M count=1 | { head -c 1 >/tmp/$2.full; sleep 900; }"; }

ip link set lo up
heddle manager >/tmp/manager.log 2>&1 &

for unit in plain shared; do
  start_agent $unit $unit.service
  found $unit-touched "$(find $slice/$unit.service -mindepth 1 -type d; cat $slice/$unit.service/cgroup.subtree_control)"
  systemctl stop $unit.service
done

start_agent delegated delegated.service
task greedy memory=16m,vcores=2 "$(hold 32 greedy)"
found limits "$(cat "$(group greedy)/memory.max"; limits greedy cpu.max)"
touch /tmp/greedy.go
await 'report greedy | grep FAILED'
found greedy "$(report greedy)"
systemctl stop delegated.service

for minor in 0 1 2 255; do mknod /dev/nvidia$minor c 195 $minor; done
start_agent gpus gpus.service
# With no driver, a device that may be opened is "No such device".
probe='for each in /dev/nvidia* /dev/null; do head -c 0 $each 2>&1 | grep -q permitted || echo $each; done'
found one-gpu "$(heddle run --resources memory=16m,yarn.io/gpu=1 -- sh -c "$probe; echo \$CUDA_VISIBLE_DEVICES" 2>&1)"
found no-gpu "$(heddle run --resources memory=16m -- sh -c "$probe")"
systemctl stop gpus.service

start_agent named named.service
free_mb=$(awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)
task idle memory=512m "$(hold $((free_mb * 7 / 10)) idle)"
touch /tmp/extra.go
task extra memory=256m "$(hold $((free_mb / 2)) extra)"
await '[ -s /tmp/extra.full ]'
found opportunistic "$(limits extra memory.low)"
await 'heddle nodes --json | tr -d " \n" | grep -E "measured.:..memory-mb.:[0-9]{3}"'

# The machine runs out, and with no agent only the kernel can make room.
systemctl stop named.service
touch /tmp/idle.go
await '[ -s /tmp/idle.full ]'
start_agent restarted named.service
await 'report extra | grep -e -108'
found extra "$(report extra)"
found idle "$(report idle)"
heddle kill "$(cat /tmp/extra.app)"
heddle kill "$(cat /tmp/idle.app)"

task first memory=512m true
task second memory=40m true
touch /tmp/first.go
await 'limits second memory.low | head -n 1 | grep -v "^0$"'
await '[ "$(cat /proc/$(cat /tmp/second.pid)/oom_score_adj)" = 0 ]'
found promoted "$(limits second memory.low)"
heddle kill "$(cat /tmp/second.app)"

touch /tmp/runaway.go
task runaway memory=32m '[ -e /tmp/escaped ] && exit; (env -i setsid sh -c "echo \$\$ >/tmp/escaped; exec /bin/sleep 900" &); until [ -s /tmp/escaped ]; do sleep 1; done; kill -9 $PPID'
await '[ -s /tmp/escaped ] && [ ! -e /proc/$(cat /tmp/escaped) ]'
await "[ -z \"\$(find $slice/holder.service/containers -mindepth 1 -type d)\" ]"
found finished yes
poweroff -f
