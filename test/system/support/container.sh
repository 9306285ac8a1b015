#!/bin/sh
# Keeps one container up until its standard input closes, which also happens when the tests are killed.
# It runs in mount and network namespaces of its own, so the disk and the veth vanish with it.
set -eu
name=$1 debian_root=$2 scratch=$3 dist=$4
shift 4 # What is left are the container's cgroups, which keep its systemd apart from the others.

mount -t tmpfs -o mode=755 tmpfs "$scratch"
cd "$scratch"
mkdir upper work root
mount -t overlay -o "lowerdir=$debian_root,upperdir=upper,workdir=work" overlay root
echo "$name" > root/etc/hostname
printf '127.0.0.1\tlocalhost\n127.0.1.1\t%s\n' "$name" > root/etc/hosts
cp -r "$dist" root/opt/pinch
mkdir "$@"

(
  while :; do
    (
      for cgroup; do echo 0 > "$cgroup/cgroup.procs"; done
      exec systemd-nspawn --quiet --boot --directory=root --machine="$name" --register=no --keep-unit \
        --network-namespace-path="/proc/$$/ns/net" --capability=CAP_NET_ADMIN \
        --console=passive --timezone=off --resolv-conf=off --link-journal=no
    ) || sleep 0.1
    find "$@" -mindepth 1 -depth -type d -delete || true
  done
) &
boot_loop=$!

echo ready
read -r _ || true
kill "$boot_loop"
for _ in $(seq 100); do
  find "$@" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL || true
  find "$@" -depth -type d -delete && break
  sleep 0.1
done 2> /dev/null
