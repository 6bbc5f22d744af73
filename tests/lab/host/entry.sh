#!/bin/sh
# Gives systemd a cgroup tree of its own, whatever the machine underneath has.
set -e
umount -R /sys/fs/cgroup
mount -o remount,rw /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
# A container needs none of systemd's generators, and each daemon-reload would run them all.
mkdir -p /etc/systemd/system-generators
for generator in /lib/systemd/system-generators/*; do
  ln -sf /dev/null "/etc/systemd/system-generators/${generator##*/}"
done
exec /sbin/init
