#!/bin/bash
# package.sh PROGRAM DIR [FORMAT...]: packs a static program in DIR, and lists the packages.
# PROGRAM lies in its build tree. A FORMAT is wheel, tarball or deb, and the default is all three.
# The format local-wheel is pip's: it also takes a program that needs shared libraries, and then
# makes a wheel that is for this machine alone, and has no notices.
set -euo pipefail
program=$1
out=$2
formats=("${@:3}")
((${#formats[@]} > 0)) || formats=(wheel tarball deb)
here=$(dirname "$0")
umask 022

pack_wheel() { python3 "$here/make_wheel.py" "$prefix" "$version" "$linkage" "$out"; }

pack_tarball() {
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
  echo "$out/$name.tar.gz"
}

pack_deb() {
  local root=$work/deb architecture deb
  architecture=$(dpkg --print-architecture)
  deb=$out/seedbed_${version}_$architecture.deb
  mkdir -p "$root/DEBIAN"
  cp -a "$prefix" "$root/usr"
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  cat >"$root/DEBIAN/control" <<END
Package: seedbed
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-seedbed}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Section: science
Priority: optional
Suggests: python3, slurm-client
Description: run one training under many seeds, and say what they show
 seedbed runs a command or a Hydra project once for each seed, on one machine,
 a lab's machines or Slurm, and reports statistics across the seeds.
END
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$deb" >/dev/null
  echo "$deb"
}

linkage=static
if [[ $(ldd "$program" 2>/dev/null) == *' => '* ]]; then linkage=shared; fi
if [[ $linkage == shared && ${formats[*]} != local-wheel ]]; then
  echo "$program needs shared libraries; packages take a build with SEEDBED_STATIC=ON" >&2
  exit 1
fi
read -r _ version _ < <("$program" --version)
name=seedbed-$version-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/$name

"$here/stage.sh" "$program" "$prefix" >/dev/null
# Debian's name for the file, which also keeps it in images that leave other documents out.
if [[ $linkage == static ]]; then
  python3 "$here/notices.py" "$program" >"$prefix/share/doc/seedbed/copyright"
fi
mkdir -p "$out"
for format in "${formats[@]}"; do "pack_${format#local-}"; done
