#!/bin/sh
# Installed beside the classes and a link to java. PEER_JAVA_OPTS replaces the tuning flags; set it empty
# for a stock JVM.
options=${PEER_JAVA_OPTS--XX:+UseParallelGC -Djdk.trackAllThreads=false}
# shellcheck disable=SC2086 # the options are several words
exec "$0-java" --enable-native-access=ALL-UNNAMED $options -cp "$0-classes" Peer "$@"
