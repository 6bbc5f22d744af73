#!/bin/sh
# Gives systemd a cgroup tree of its own, whatever the machine underneath has.
set -e
umount -R /sys/fs/cgroup
mount -o remount,rw /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
exec /sbin/init
