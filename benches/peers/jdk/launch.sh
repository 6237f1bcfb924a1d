#!/bin/sh
# Installed as `jdk`, beside the classes and a link to java. Under the name `weft-java` it runs the same classes on
# weft. PEER_JAVA_OPTS replaces the tuning flags; set it empty for a stock JVM.
options=${PEER_JAVA_OPTS--XX:+UseParallelGC -Djdk.trackAllThreads=false}
here=$(dirname "$0")
path=$here/jdk-classes
case $0 in *weft-java) path=$path:$here/../weft.jar options="$options -Dpeer.weft=true" ;; esac
# shellcheck disable=SC2086 # the options are several words
WEFT_CARRIERS=${3-} exec "$here/jdk-java" --enable-native-access=ALL-UNNAMED $options -cp "$path" Peer "$@"
