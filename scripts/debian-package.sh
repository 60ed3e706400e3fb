#!/usr/bin/env bash
# Unpacks a Debian package into a new directory without installing it, so that no service starts. It needs no root,
# and leaves the machine's own package lists alone.
# usage: debian-package.sh PACKAGE DIRECTORY
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
# One broken source fails the update, though another may have the package.
"${apt[@]}" update || echo "apt-get update failed; trying with the lists that it got." >&2
(cd "$work" && "${apt[@]}" download "$1")
dpkg -x "$work"/*.deb "$work/files"
mkdir -p "$(dirname "$2")"
mv "$work/files" "$2"
