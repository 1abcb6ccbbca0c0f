# What the scripts that start a throwaway cluster share. Such a script sources this, calls make_directory,
# which sets $dir, and ends with run_cluster COMMAND... Before that, it defines
#   write_config    a function that runs outside the namespaces
#   start_daemons   one that runs inside, and returns once the cluster takes jobs
#   hosts           the names of the loopback address, the canonical one first
#   host            the machine's name
#   variables       NAME=value for the daemons, for COMMAND and for as-user
#   carried         the names of its other variables that are needed inside
#
# shellcheck shell=bash disable=SC2317,SC2154
testbed=${0##*/}
user_path=/usr/bin:/bin
controllers=(cpu cpuacct cpuset memory devices freezer)
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then version=v2; else version=v1; fi

die() { echo "$testbed: $*" >&2; exit 125; }

# Poll a command for up to a minute.
await() {
    local deadline=$((SECONDS + 60))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || { tail -n 15 "$dir"/log/* >&2; die "timed out: $*"; }
        sleep 0.05
    done
}

# daemon NAME COMMAND...
daemon() { env -i PATH=/usr/sbin:/usr/bin:/bin "${variables[@]}" "${@:2}" </dev/null &>"$dir/log/$1.log" & }

write_users() {
    mkdir "$dir"/{bin,etc,home,log}
    chown 4242:4242 "$dir/home"
    { cat /etc/passwd; echo "alice:x:4242:4242::$dir/home:/bin/bash"; } >"$dir/etc/passwd"
    { cat /etc/group; echo "alice:x:4242:"; } >"$dir/etc/group"
    echo "127.0.0.1 $hosts" >"$dir/etc/hosts"
    cat >"$dir/bin/as-user" <<END
#!/bin/sh
exec setpriv --reuid 4242 --regid 4242 --init-groups env -i -C "$dir/home" \\
    HOME="$dir/home" USER=alice PATH=$user_path ${variables[*]@Q} "\$@"
END
    chmod +x "$dir/bin/as-user"
}

# Suspended jobs are frozen, and frozen processes cannot be killed.
thaw() {
    find "$1" -mindepth 2 -name freezer.state 2>/dev/null |
        while read -r f; do echo THAWED >"$f"; done 2>/dev/null || true
}

mount_cgroup_v1() {
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    for c in "${controllers[@]}"; do
        mkdir "/sys/fs/cgroup/$c"
        mount -t cgroup -o "$c" cgroup "/sys/fs/cgroup/$c"
    done
}

# A cgroup that delegates controllers may hold no process, so move to a leaf first.
# Slurm 22.05 overlooks the last controller listed, hence pids.
mount_cgroup_v2() {
    umount /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/{init.scope,system.slice}
    echo "$BASHPID" >/sys/fs/cgroup/init.scope/cgroup.procs
    for c in . system.slice; do echo +cpu +cpuset +memory +pids >"/sys/fs/cgroup/$c/cgroup.subtree_control"; done
}

# Pid 1 of the new namespaces: when it exits, the kernel kills everything else.
inside() {
    trap 'thaw /sys/fs/cgroup/freezer' EXIT
    for f in passwd group hosts; do mount --bind "$dir/etc/$f" "/etc/$f"; done
    [[ ! -d /dev/shm || $dir == /dev/shm/* ]] || mount -t tmpfs tmpfs /dev/shm
    hostname "$host"
    ip link set lo up
    ip addr add 127.0.0.2/8 dev lo # getaddrinfo(AI_ADDRCONFIG) ignores 127.0.0.1
    export CLUSTER_DIR=$dir PATH=$dir/bin:$PATH:$user_path "${variables[@]}"
    start_daemons
    "$@"
}

# Move to fresh child cgroups, which become the roots of the cgroup namespace.
enter() {
    for cg in "${cgroups[@]}"; do
        mkdir "$cg"
        for f in cpuset.cpus cpuset.mems; do
            if [[ $version == v1 && -e $cg/$f ]]; then cat "$cg/../$f" >"$cg/$f"; fi
        done
        echo "$BASHPID" >"$cg/cgroup.procs"
    done
    local state
    state=$(declare -p testbed dir controllers version hosts host variables user_path "${carried[@]}"; declare -f)
    # A background job ignores SIGINT; the cluster's jobs must not inherit that.
    # shellcheck disable=SC2016 # the inner shells expand these
    exec env --default-signal setpriv --pdeathsig KILL unshare --cgroup --mount \
        "$BASH" -euo pipefail -c "$state"'
            "mount_cgroup_$version"
            exec unshare --net --uts --ipc --pid --mount-proc --kill-child \
                "$BASH" -euo pipefail -c "$0; inside \"\$@\"; exit" "$testbed" "$@"' "$state" "$@"
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete; }

cleanup() {
    if [[ $child ]]; then kill -KILL "$child" 2>/dev/null || true; fi
    for cg in "${cgroups[@]}"; do thaw "$cg"; done
    for cg in "${cgroups[@]}"; do await remove_cgroup "$cg"; done
    rm -rf "$dir"
}

make_directory() {
    ((EUID == 0)) || die "must run as root"
    umask 022
    child='' cgroups=()
    dir=$(mktemp -d -t "$testbed.XXXXXX")
    trap cleanup EXIT
    chmod 755 "$dir"
}

name_cgroups() {
    local own
    if [[ $version == v2 ]]; then
        own=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
        echo +cpu +cpuset +memory +pids >"$own/cgroup.subtree_control" || die "$own cannot delegate controllers"
        cgroups=("${own%/}/${dir##*/}")
    else
        for c in "${controllers[@]}"; do
            own=$(sed -n "s/^[0-9]*:$c://p" /proc/self/cgroup)
            [[ $own ]] || die "needs a cgroup v1 hierarchy holding just the $c controller"
            cgroups+=("/sys/fs/cgroup/$c${own%/}/${dir##*/}")
        done
    fi
}

run_cluster() {
    name_cgroups
    write_users
    write_config
    enter "$@" <&0 &
    child=$!
    status=0
    wait "$child" || status=$?
    child=
    exit "$status"
}
