<?xml version="1.0" encoding="UTF-8"?>
<!-- Only the tests. They run on the jar that `make jar` builds: use `make test-java`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.weft</groupId>
  <artifactId>weft-tests</artifactId>
  <version>0</version>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.main.skip>true</maven.main.skip>
    <built>${project.basedir}/../../target</built>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.weft</groupId>
      <artifactId>weft</artifactId>
      <version>0</version>
      <scope>system</scope>
      <systemPath>${built}/weft.jar</systemPath>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>6.1.3</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${built}/java/maven</directory>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
        <configuration>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <argLine>--enable-native-access=ALL-UNNAMED -Xmx512m</argLine>
          <failIfNoTests>true</failIfNoTests>
          <forkedProcessTimeoutInSeconds>600</forkedProcessTimeoutInSeconds>
          <systemPropertyVariables>
            <test.jar>${built}/weft.jar</test.jar>
            <test.tasks>${built}/java/libtesttasks.so</test.tasks>
          </systemPropertyVariables>
          <properties>
            <configurationParameters>
              junit.jupiter.execution.timeout.default = 60 s
              junit.jupiter.execution.timeout.thread.mode.default = SEPARATE_THREAD
              junit.jupiter.execution.timeout.threaddump.enabled = true
            </configurationParameters>
          </properties>
        </configuration>
        <executions>
          <execution>
            <id>default-test</id>
            <goals><goal>test</goal></goals>
            <configuration>
              <environmentVariables><WEFT_CARRIERS>2</WEFT_CARRIERS></environmentVariables>
            </configuration>
          </execution>
          <execution>
            <id>one-carrier</id>
            <goals><goal>test</goal></goals>
            <configuration>
              <environmentVariables><WEFT_CARRIERS>1</WEFT_CARRIERS></environmentVariables>
              <excludedGroups>once</excludedGroups>
            </configuration>
          </execution>
          <execution>
            <id>eight-carriers</id>
            <goals><goal>test</goal></goals>
            <configuration>
              <environmentVariables><WEFT_CARRIERS>8</WEFT_CARRIERS></environmentVariables>
              <excludedGroups>once</excludedGroups>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
