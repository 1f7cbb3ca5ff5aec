#!/bin/sh
# For berth_upgrade, on a host that runs Proxmox VE, Debian or Ubuntu. It needs root, and never reboots.
#
#     packages.sh COMMAND SECONDS CONTROLLER
#
# look     Refreshes the package lists, and tells what an upgrade would do.
# preview  The same on a copy of the lists, for check mode.
# upgrade  Refreshes the lists and upgrades.
# state    Tells only what all of them do: which machine this is, and what calls for a reboot.
#
# SECONDS is how long to wait for another apt. CONTROLLER is the boot id of the machine that runs Ansible, which is
# left alone. Each fact is a line `berth KEY VALUE`, which plugins/plugin_utils/_roles/packages.py reads.
set -u
command=$1 patience=$2 controller=$3

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 NEEDRESTART_MODE=a
# /run is emptied by a reboot, so what is noted there is owed until one has happened, however the run ends.
BEFORE=/run/berth-before-upgrade
LOG=/var/log/berth-upgrade.log

tell() {
    echo "berth $*"
}

give_up() {
    { grep -E '^(E:|Err:|dpkg: )' "$output" || tail -n 3 "$output"; } | head -n 4 | sed 's/^/berth cause /'
    tell error "$1"
    exit 1
}

# The output goes to a file, since dpkg must not die of a connection that breaks.
patiently() {
    deadline=$(($(date +%s) + patience))
    until "$@" </dev/null >"$output" 2>&1; do
        grep -Eq 'Could not get lock|locked by another process' "$output" || return 1
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 2
    done
}

# By default apt only warns of a repository that it cannot reach, and the host would pass for up to date.
refresh() {
    patiently apt-get -q -o APT::Update::Error-Mode=any "$@" update || give_up "apt-get update failed"
}

tell_pending() {
    patiently apt-get -q --simulate --fix-broken "$@" dist-upgrade || give_up "apt-get cannot work out an upgrade"
    sed -En 's/^(Inst|Conf) ([^ ]+).*/berth install \2/p; s/^Remv ([^ ]+).*/berth remove \1/p' "$output" | sort -u
}

# Proxmox supports only a full upgrade, since its packages gain dependencies. Edited configuration files are kept.
upgrade() {
    trap '' HUP
    [ -e "$BEFORE" ] || loaded_at_boot >"$BEFORE"
    # It finishes an upgrade that was cut short. What it cannot finish, --fix-broken repairs.
    patiently dpkg --force-confdef --force-confold --configure -a
    cat "$output" >>"$LOG"
    patiently apt-get -q -y --fix-broken -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold dist-upgrade
    outcome=$?
    cat "$output" >>"$LOG"
    [ "$outcome" = 0 ] || give_up "the upgrade failed; $LOG has all of its output"
}

kernels() {
    for image in /boot/vmlinuz-*-"${running##*-}"; do
        [ -e "$image" ] && echo "${image#/boot/vmlinuz-}"
    done | sort -V
}

# The kernel that the next boot loads, or nothing if the boot loader's choice cannot be told.
next_kernel() {
    for pin in /etc/kernel/next-boot-pin /etc/kernel/proxmox-boot-pin; do
        [ -s "$pin" ] && head -n 1 "$pin" && return
    done
    entry=$(cat /etc/default/grub /etc/default/grub.d/*.cfg 2>/dev/null | sed -n 's/^GRUB_DEFAULT=//p' | tail -n 1 | tr -d "\"'")
    [ "$entry" = saved ] && entry=$(sed -n 's/^saved_entry=//p' /boot/grub/grubenv 2>/dev/null)
    case $entry in
    '' | 0 | gnulinux-simple-*) kernels | tail -n 1 ;;
    *) kernels | while read -r kernel; do case $entry in *"$kernel"*) echo "$kernel" ;; esac done | tail -n 1 ;;
    esac
}

# What only a reboot puts into effect, and no package says so. Ceph's packages do not restart its daemons.
loaded_at_boot() {
    for kernel in $([ -n "$(next_kernel)" ] && echo "$running" || kernels); do
        [ -e "/boot/vmlinuz-$kernel" ] && echo "vmlinuz-$kernel $(cksum <"/boot/vmlinuz-$kernel")"
    done
    dpkg-query -W -f '${Package} ${Version}\n' '*-microcode' ceph-mon ceph-mgr ceph-mds ceph-osd 2>/dev/null | grep ' .'
}

tell_state() {
    next=$(next_kernel)
    tell running "$running"
    [ -z "$next" ] || tell next "$next"
    [ ! -e /run/reboot-required ] || tell changed /run/reboot-required
    [ ! -e "$BEFORE" ] || loaded_at_boot | grep -Fvx -f "$BEFORE" | sed 's/ .*//; s/^/berth changed /'
}

boot_id=$(cat /proc/sys/kernel/random/boot_id)
running=$(cat /proc/sys/kernel/osrelease)
tell boot "$boot_id"
[ "$boot_id" != "$controller" ] || exit 0
[ ! -L /etc/pve/local ] || tell node "$(basename "$(readlink /etc/pve/local)")"
[ -x /usr/bin/apt-get ] || { tell error "it has no apt; use berth_maintenance_tasks instead" && exit 1; }

scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
output=$scratch/output

case $command in
look)
    refresh
    tell_pending
    ;;
preview)
    chmod 755 "$scratch"
    cp -a /var/lib/apt/lists "$scratch"
    set -- -o "Dir::State::Lists=$scratch/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    refresh "$@"
    tell_pending "$@"
    ;;
upgrade)
    refresh
    tell_pending
    upgrade
    ;;
esac
tell_state
tell end "$command"
