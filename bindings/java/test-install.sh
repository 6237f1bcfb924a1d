#!/usr/bin/env bash
# Usage: test-install.sh VERSION, from the top of the tree.
# Installs the jar, then builds and runs a Maven project on it, with the dependency that the guide shows.
set -euo pipefail

version=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "test-install.sh: $*" >&2
    exit 1
}

# A repository of its own leaves the user's copy of weft alone. It borrows the plugins that are already here.
mkdir "$work/repository"
for group in "$HOME"/.m2/repository/*; do
    [[ ! -d $group || $group == */dev ]] || ln -s "$group" "$work/repository"
done
export MAVEN_OPTS="${MAVEN_OPTS:-} -Dmaven.repo.local=$work/repository"
make install-maven

installed=$work/repository/dev/weft/weft/$version/weft-$version
jar=${JAVA_HOME:+$JAVA_HOME/bin/}jar
"$jar" --list --file "$installed-sources.jar" | grep -x dev/weft/Weft.java >/dev/null || fail "the sources are missing"
"$jar" --list --file "$installed-javadoc.jar" | grep /Weft.html >/dev/null || fail "the Javadoc is missing"
grep -Fq "\"dev.weft:weft:$version\"" docs/java.md || fail "the guide's line for Gradle does not name $version"

mkdir -p "$work/project/src/main/java"
cat >"$work/project/pom.xml" <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>hello</artifactId>
  <version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies>$(sed -n '/<dependency>/,/<\/dependency>/p' docs/java.md)</dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.16.0</version></plugin>
    <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.11.0</version></plugin>
  </plugins></build>
</project>
END
cd "$work/project"
cat >src/main/java/Hello.java <<END
import dev.weft.Weft;

public class Hello {
    public static void main(String[] args) {
        System.out.println(Weft.class.getPackage().getImplementationVersion() + " " + Weft.spawn(() -> 6 * 7).join());
    }
}
END
mvn --batch-mode --quiet compiler:compile dependency:build-classpath -Dmdep.outputFile=classpath
[[ $(<classpath) == "$installed.jar" ]] || fail "the class path is $(<classpath)"
output=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" --enable-native-access=ALL-UNNAMED -cp "target/classes:$(<classpath)" Hello)
[[ $output == "$version 42" ]] || fail "the project printed $output"
echo "A Maven project runs on the installed weft $version"
