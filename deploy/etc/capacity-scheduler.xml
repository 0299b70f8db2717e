<?xml version="1.0"?>
<!-- Two queues. After an edit, `heddle check` validates it and `heddle reload` applies it. -->
<configuration>
  <!-- Count cores and other resources as well as memory. -->
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>default,batch</value>
  </property>
  <!-- Guarantees, in percent of the cluster. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>75</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.batch.capacity</name>
    <value>25</value>
  </property>
  <!-- One user may borrow the whole cluster while it is idle. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.user-limit-factor</name>
    <value>-1</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.batch.user-limit-factor</name>
    <value>-1</value>
  </property>
  <!-- YARN's default of a tenth would let a small cluster run one Spark job at a time. -->
  <property>
    <name>yarn.scheduler.capacity.maximum-am-resource-percent</name>
    <value>0.5</value>
  </property>
</configuration>
