#!/usr/bin/env bash
# build_zstd.sh PREFIX: builds the zstd that released wheels carry, into PREFIX/lib.
#
# The build machines' own copies will not do. They differ in version, manylinux's is years old, and
# Homebrew's runs only on the macOS that it was installed on.
set -euo pipefail

version=1.5.7
sha256=eb33e51f49a15e023950cd7825ca74a4a2b43db8354825ac24fc1b7ee09e6fa3
prefix=${1:?usage: build_zstd.sh PREFIX}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

curl --fail --silent --show-error --location --retry 3 --output zstd.tar.gz \
    "https://github.com/facebook/zstd/releases/download/v$version/zstd-$version.tar.gz"
if command -v sha256sum >/dev/null; then checksum=(sha256sum); else checksum=(shasum -a 256); fi
echo "$sha256  zstd.tar.gz" | "${checksum[@]}" -c -
tar -xzf zstd.tar.gz --strip-components=1

make -C lib -j4 install-shared PREFIX="$prefix" ZSTD_LEGACY_SUPPORT=0 ZSTD_LIB_DICTBUILDER=0
