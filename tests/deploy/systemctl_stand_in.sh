#!/bin/bash
# `systemctl enable --now UNIT` where systemd cannot run without this machine's own cgroups: starts
# the installed unit's command, under the unit's account. test_guest.py has the real systemd.
set -eu
[[ "$1 $2" == "enable --now" && $# == 3 ]]
unit=/usr/lib/systemd/system/$3.service
field() { sed -n "s/^$1=//p" "$unit"; }
user=$(field User)
[[ -z $(field StateDirectory) ]] || install -d -m 700 -o "$user" "/var/lib/$(field StateDirectory)"
cd /
HEDDLE_CGROUP=off setpriv --reuid "${user:-root}" --regid "${user:-root}" --init-groups \
  sh -c "exec $(field ExecStart)" </dev/null &>"/var/log/$3.log" &
