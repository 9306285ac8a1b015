#!/bin/sh
# Runs a script in network, mount and process namespaces of its own, which take all that it made with them.
# The shell stays as their first process, to collect orphans. libfaketime keeps files in /dev/shm.
exec unshare --net --mount --pid --mount-proc --kill-child \
  sh -c 'mount -t tmpfs tmpfs /dev/shm && node "$@"; exit $?' sh "$@"
