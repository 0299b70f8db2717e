#!/bin/bash
# Runs at each of the two boots of test_guest.py's guest. Each "@NAME VALUE" line is a finding.
# Commands in single quotes are expanded by the shell that runs them.
# shellcheck disable=SC2016
set -eE
cd /tmp

found() { printf '@%s %s\n' "$1" "$(printf %s "$2" | tr '\n' ' ')"; }
fail() {
  echo "failed: $1"
  journalctl --no-pager -n 60 -u 'heddle*'
  systemctl --force --force poweroff
}
trap 'fail "line $LINENO: $BASH_COMMAND"' ERR
await() {
  local deadline=$((SECONDS + 400))
  until eval "$1" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "waiting for $1"
    sleep 2
  done
}
as() { setpriv --reuid "$1" --regid "$1" --init-groups --reset-env "${@:2}"; }
get() {
  exec 3<>"/dev/tcp/127.0.0.1/$1"
  printf 'GET %s HTTP/1.1\r\nHost: 127.0.0.1:%s\r\nConnection: close\r\n\r\n' "$2" "$1" >&3
  timeout 120 sed -n '1,/^\r$/p; /^\r$/q' <&3 | tr -d '\r'
}
main_pid() { systemctl show --value --property MainPID "$1"; }
daemons() { echo "$(main_pid heddle-manager) $(main_pid heddle-agent)"; }
# A job that goes on until its user's `go` file exists, and notes each start's pid.
submit() {
  as "$1" heddle run --detach --queue "$2" --resources memory=64m -- \
    sh -c 'id -un; echo $$ >>~/pids; until [ -e ~/go ]; do sleep 3; done' >"/home/$1/app"
  await "[ -s /home/$1/pids ]"
}
living() { for pid in $(<"/home/$1/pids"); do [[ ! -d /proc/$pid ]] || echo "$pid"; done; }
tasks() { echo "$(living ana) $(living ben)"; }
# A new job runs only once both daemons are back.
survives() {
  local before
  before=$(daemons)
  "${@:2}"
  await 'heddle nodes | grep RUNNING'
  found "$1" "$(as ana heddle run --resources memory=64m -- echo ran 2>/tmp/progress) $(tasks)"
  found "$1-daemons" "$before $(daemons)"
}

first_boot() {
  useradd --create-home ana
  useradd --create-home ben
  (cd /root && apt-get install --yes ./heddle_*.deb)
  found started-unasked "$(systemctl is-active heddle-manager heddle-agent || true)"
  sed -i '/<configuration>/a <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>4</value></property><property><name>yarn.scheduler.minimum-allocation-mb</name><value>64</value></property>' /etc/heddle/yarn-site.xml
  systemctl enable --now heddle-manager heddle-agent
  await 'heddle nodes | grep RUNNING'
  found manager "$(grep -E '^(CapEff|NoNewPrivs|Seccomp):' "/proc/$(main_pid heddle-manager)/status" | tr -d '\t') $(stat -c %U "/proc/$(main_pid heddle-manager)")"
  found page "$(get 8088 /)"
  found agent-ready "$(get 8042 /readyz)"

  submit ana default
  submit ben batch
  found tasks "$(tasks)"
  found owners "$(stat -c %U "/proc/$(living ana)" "/proc/$(living ben)")"
  found cgroup "$(<"/proc/$(living ana)/cgroup")"
  systemctl reload heddle-manager
  found events "$(heddle events)"

  survives restart systemctl restart heddle-agent
  survives reinstall dpkg --install /root/heddle_*.deb
  found edit-kept "$(grep -c cpu-vcores /etc/heddle/yarn-site.xml)"

  touch /home/ana/go
  as ana heddle wait "$(</home/ana/app)"
  found ana-log "$(as ana heddle logs "$(</home/ana/app)")"
}

second_boot() {
  await '[ "$(wc -l </home/ben/pids)" = 2 ]'
  found after-reboot "$(as ben heddle status --json "$(</home/ben/app)")"
  pid=$(tail -n 1 /home/ben/pids)
  dpkg --purge heddle
  await "[ ! -d /proc/$pid ]"
  found after-purge "$(find /etc /usr /var/lib/heddle -name '*heddle*')"
  found left-running "$(grep -l heddle /proc/[0-9]*/comm || true)"
}

if [[ -d /home/ana ]]; then second_boot; else first_boot; fi
found finished yes
systemctl poweroff
