#!/usr/bin/env bash
# Unpacks the upstream source of a Debian package into a new directory. It needs no root, and leaves the
# machine's own package lists alone.
# usage: debian-source.sh PACKAGE DIRECTORY
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/none" "$work/source"
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
  grep -E " $(. /etc/os-release && echo "$VERSION_CODENAME") (main|universe)$" | sort -u >"$work/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
(cd "$work" && "${apt[@]}" source --tar-only "$1" >/dev/null)
tar -xf "$work"/*.orig.tar.* -C "$work/source" --strip-components=1 --no-same-owner
mkdir -p "$(dirname "$2")"
mv "$work/source" "$2"
