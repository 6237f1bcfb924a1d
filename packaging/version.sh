#!/bin/sh
# Prints the version, which is written only in Cargo.toml.
sed -n '/^version = /{s/.*"\(.*\)".*/\1/p;q;}' "$(dirname "$0")/../Cargo.toml"
