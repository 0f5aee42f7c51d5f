#!/bin/bash
# Usage: make_guest.sh GUEST
# Makes the folder GUEST, with Debian's kernel and a root file system of BusyBox and the NFS server.
# The packages are only unpacked, since installing them would start daemons.
set -euo pipefail
mkdir -p "$(dirname "$1")"
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
version=${kernel#linux-image-}
apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static kmod libkmod2 netbase \
  nfs-kernel-server nfs-common libnfsidmap1 libevent-core-2.1-7 libwrap0 libtirpc3 libtirpc-common
for package in *.deb; do dpkg -x "$package" debs; done
export LD_LIBRARY_PATH=$PWD/debs/usr/lib/x86_64-linux-gnu:$PWD/debs/lib/x86_64-linux-gnu

mkdir -p made root/{bin,sbin,lib,lib64,proc,sys,dev,tmp,run,etc,export,nfs,modules,var/lib/nfs/v4recovery}
cp debs/bin/busybox root/bin/
for applet in $(debs/bin/busybox --list); do
  [[ $applet == busybox ]] || ln -s busybox "root/bin/$applet"
done
for tool in debs/usr/sbin/{exportfs,rpc.mountd,rpc.nfsd} /bin/ip; do
  cp "$tool" root/sbin/
  ldd "$tool" | grep -o '/[^ ]*' | xargs -I{} cp -L {} root/lib/
done
cp -L /lib64/ld-linux-x86-64.so.2 root/lib64/
cp debs/etc/{netconfig,protocols,services} root/etc/
echo 'root:x:0:0::/:/bin/sh' >root/etc/passwd

# The modules are numbered in the order in which they must be loaded.
ln -s debs/bin/kmod depmod
ln -s debs/bin/kmod modprobe
./depmod -b debs "$version"
./modprobe -a -d debs -S "$version" --show-depends veth bridge nfsv4 nfsd |
  awk '/^insmod/ && !seen[$2]++ { print $2, "root/modules/" 10 + count++ ".ko" }' | xargs -L1 cp

(cd root && find . | cpio -o -H newc --quiet) >made/base.cpio
cp debs/boot/vmlinuz-* made/kernel
# Another checkout may have made it meanwhile.
[[ -d $1 ]] || mv -T made "$1"
