#!/usr/bin/env bash
# package.sh FOLDER: leaves a tarball and a Debian package of an installation there, and prints their paths.
set -euo pipefail
source scripts/common.sh
source release/libraries.sh

mkdir -p "$1"
out=$(realpath "$1")
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
name=tarn-$VERSION-linux-$(uname -m)
release/install.sh "$work/$name"
cd "$work"
strip --strip-unneeded "$name/bin/tarn" "$name/lib/libtarn.so.$VERSION"
tar --create --gzip --sort=name --owner=0 --group=0 --file "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"

root=debian/tarn
mkdir -p $root/DEBIAN
mv "$name" $root/usr
gzip -9n $root/usr/share/man/man1/tarn.1
mv $root/usr/share/doc/tarn/{LICENSE,copyright}
ln -s copyright $root/usr/share/doc/tarn/LICENSE
echo "activate-noawait ldconfig" >$root/DEBIAN/triggers
echo "libtarn ${SONAME##*.} tarn (>= $VERSION)" >$root/DEBIAN/shlibs
touch debian/control
at_run_time=$(dpkg-shlibdeps -O $root/usr/bin/tarn "$root/usr/lib/libtarn.so.$VERSION")
architecture=$(dpkg --print-architecture)
cat >$root/DEBIAN/control <<END
Package: tarn
Version: $VERSION
Architecture: $architecture
Maintainer: The Tarn project
Installed-Size: $(du -sk $root/usr | cut -f1)
Depends: ${at_run_time#*=}, libaio-dev, liblmdb-dev, libsqlite3-dev, libzstd-dev
Recommends: gcc | c-compiler, pkgconf | pkg-config
Section: libdevel
Priority: optional
Description: embedded ACID database whose data model is an entity-component-system
 A game server or a simulation loops over its components as plain arrays, and
 the same bytes are transactional and survive a crash. This package has the
 headers, the libraries and the tarn command.
END
dpkg-deb --root-owner-group -Zgzip --build $root "$out/tarn_${VERSION}_$architecture.deb" >/dev/null
echo "$out/tarn_${VERSION}_$architecture.deb"
