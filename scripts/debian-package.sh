#!/usr/bin/env bash
# Unpacks Debian packages into a new directory without installing them, so that no service starts. It needs no root,
# and leaves the machine's own package lists alone.
# usage: [ARCHITECTURE=arm64] debian-package.sh PACKAGE... DIRECTORY
set -euo pipefail

packages=("${@:1:$#-1}") directory=${!#}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
[[ -z ${ARCHITECTURE:-} ]] ||
  apt+=(-o "APT::Architecture=$ARCHITECTURE" -o "APT::Architectures=$ARCHITECTURE" -o Dir::State::status=/dev/null)
# One broken source fails the update, though another may have the package.
"${apt[@]}" update || echo "apt-get update failed; trying with the lists that it got." >&2
(cd "$work" && "${apt[@]}" download "${packages[@]}")
for package in "$work"/*.deb; do
  dpkg -x "$package" "$work/files"
done
mkdir -p "$(dirname "$directory")"
mv "$work/files" "$directory"
