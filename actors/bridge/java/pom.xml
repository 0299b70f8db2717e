<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars that the bridge is compiled against. It runs on the site's own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>heddle</groupId>
  <artifactId>heddle-bridge</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <hadoop>3.4.2</hadoop>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-common</artifactId>
      <version>${hadoop}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-yarn-common</artifactId>
      <version>${hadoop}</version>
    </dependency>
  </dependencies>
</project>
