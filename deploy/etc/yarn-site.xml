<?xml version="1.0"?>
<!--
  As installed, this is a cluster of one machine that listens only on loopback.
  `heddle check` validates this folder. share/doc/heddle/docs has guides/deployment.md, for several
  machines, and reference/configuration.md, for every key.
-->
<configuration>
  <property>
    <name>yarn.resourcemanager.hostname</name>
    <value>127.0.0.1</value>
  </property>
  <!-- The node's name, and where its agent listens. Without it, the host's canonical name. -->
  <property>
    <name>yarn.nodemanager.hostname</name>
    <value>127.0.0.1</value>
  </property>
  <!-- The agent's logs, /metrics, /healthz and /readyz. -->
  <property>
    <name>yarn.nodemanager.webapp.address</name>
    <value>127.0.0.1:8042</value>
  </property>
  <!-- Preemption: a queue gets its guarantee back from those that borrowed it. -->
  <property>
    <name>yarn.resourcemanager.scheduler.monitor.enable</name>
    <value>true</value>
  </property>
  <!-- Over-allocation: at 0.8, a full node takes more work while under 80% of it is really used. -->
  <property>
    <name>yarn.nodemanager.overallocation.general-utilization-threshold</name>
    <value>0</value>
  </property>
</configuration>
