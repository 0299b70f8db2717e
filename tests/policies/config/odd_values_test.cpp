#include "policies/admission/queue_mapping.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

const std::string kQuietQueues =
    "root.queues=a,b; root.a.capacity=50; root.b.capacity=50;"
    ".resource-calculator=DominantResourceCalculator;";

TEST(FlagsOfHadoops, ThatAreNeitherTrueNorFalseKeepTheirDefaults) {
  for (const std::string word : {"0", "1", "yes", "ture"}) {
    EXPECT_FALSE(plan_from_text("yarn.acl.enable=" + word)->access.enabled);
    EXPECT_TRUE(
        plan_from_text(kQuietQueues + ".legacy-queue-mode.enabled=" + word)->legacy_capacities);
    for (const std::string key :
         {"yarn.acl.enable", "yarn.nodemanager.pmem-check-enabled", "yarn.log-aggregation-enable",
          "hadoop.security.authorization", "yarn.resourcemanager.ha.enabled"}) {
      EXPECT_THAT(warnings_of(key + "=" + word),
                  ElementsAre(AllOf(HasSubstr(key), HasSubstr("counts as unset"))));
    }
  }
  EXPECT_THAT(errors_of("heddle.faults.enabled=1"),
              ElementsAre(HasSubstr("neither true nor false")));
}

TEST(FlagsInAnAllocationFile, AreFalseUnlessTrue) {
  const auto plan = plan_from_text("", R"(
      <queue name='a'><allowPreemptionFrom>yes</allowPreemptionFrom></queue>
      <queuePlacementPolicy><rule name='user' create='1'/><rule name='reject'/></queuePlacementPolicy>)");
  EXPECT_FALSE(queue_at(*plan, "root.a").preemption.preemptable);
  EXPECT_FALSE(plan->admission.mappings[0].create);
}

TEST(ValuesOutOfFormOrRange, CountAsWhatTheyComeToInYarn) {
  const std::string disks = "yarn.nodemanager.disk-health-checker.";
  const std::array<std::string, 3> cases[] = {
      {disks + "max-disk-utilization-per-disk-percentage", "101", "100"},
      {disks + "min-free-space-per-disk-mb", "-1", "0"},
      {"yarn.nodemanager.log.retain-seconds", "-1", "0"},
      {"yarn.nodemanager.log.retain-seconds", "-1s", "0"},
      {"yarn.nodemanager.container.stderr.tail.bytes", "-1", "0"},
      {"yarn.nodemanager.container-diagnostics-maximum-size", "-1", "0"},
      {"yarn.nodemanager.container-log-monitor.dir-size-limit-bytes", "-1", "0"},
      {"yarn.nodemanager.container-log-monitor.total-size-limit-bytes", "-1", "0"},
      {"yarn.nodemanager.container-log-monitor.interval-ms", "0", ""},
      {"yarn.nodemanager.overallocation.cpu-utilization-threshold", "0.99F", "0.95"},
      {"yarn.resourcemanager.connect.retry-interval.ms", "-1", "0"},
      {"yarn.client.failover-sleep-max-ms", "-5ms", "0"},
      {"yarn.app.attempt.diagnostics.limit.kc", "0", ""},
      {"net.topology.script.number.args", "0", "1"},
      {"yarn.nodemanager.localizer.fetch.thread-count", "1000", "256"},
      {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "0", ""},
      {"yarn.resourcemanager.proxy.connection.timeout", "0", "1d"},
      {"yarn.resourcemanager.webapp.address", "http://localhost:8088/cluster", "localhost:8088"},
      {"yarn.web-proxy.address", "https://proxy.invalid:9099", "proxy.invalid:9099"},
      {"yarn.nodemanager.hostname", "http://n1.invalid/", "n1.invalid"},
      {"heddle.web.host-names", "https://a.invalid:443/,b,::1", "a.invalid,b,::1"},
      {"hadoop.zk.address", "a,b:2182,c/yarn", "a:2181,b:2182,c:2181/yarn"}};
  for (const auto& [key, written, meant] : cases) {
    const ConfigurationSource source = source_from_text(key + "=" + written);
    EXPECT_EQ(load_site(source).site.text(key).value_or(""), meant) << key;
    EXPECT_THAT(warnings_of(key + "=" + written),
                ElementsAre(AllOf(HasSubstr(key), HasSubstr("counts as"))));
  }
}

TEST(NegativeLimits, CountAsZeroAndNotAsNoLimit) {
  const auto plan =
      plan_from_text(kQuietQueues + "root.a.max-parallel-apps=-1; root.b.user-limit-factor=1e10");
  EXPECT_EQ(queue_at(*plan, "root.a").max_running_applications, 0);
  EXPECT_EQ(queue_at(*plan, "root.b").user_limit->factor, Fraction::whole(kMaxWeight));
  const auto fair =
      plan_from_text("", "<queue name='a'><maxRunningApps>-1</maxRunningApps></queue>");
  EXPECT_EQ(queue_at(*fair, "root.a").max_running_applications, 0);
}

// A queue may hold more than its guarantee, of which both are multiples.
TEST(ThresholdsOfPreemptionWithinAQueue, MayPassOne) {
  const std::string within =
      "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.";
  const auto plan = plan_from_text(kQuietQueues + within + "minimum-threshold=1.5;" + within +
                                   "max-allowable-limit=2");
  EXPECT_EQ(plan->preemption.within_minimum_threshold, Fraction::percent(150));
  EXPECT_EQ(plan->preemption.within_most_per_round, Fraction::whole(2));
}

TEST(Integers, MayBeHexadecimalAndNegative) {
  EXPECT_EQ(parse_integer(" -0x1F "), -31);
  EXPECT_EQ(parse_integer("0X10"), 16);
  for (const char* wrong : {"0x", "0x-1", "--1", "-"})
    EXPECT_EQ(parse_integer(wrong), std::nullopt);
}

TEST(Variables, ThatHadoopsScriptsGiveTheJvmAreSet) {
  setenv("HADOOP_LOG_DIR", "/srv/log", 1);
  const Properties site =
      load_site(source_from_text(
                    "yarn.nodemanager.log-dirs=${yarn.log.dir}/userlogs; fs.default.name=hdfs://a"))
          .site;
  unsetenv("HADOOP_LOG_DIR");
  EXPECT_EQ(site.text("yarn.nodemanager.log-dirs"), "/srv/log/userlogs");
  EXPECT_EQ(site.text("fs.defaultFS"), "hdfs://a");
}

TEST(EntriesThatCanNeverMatch, AreNamed) {
  const std::string gpu = "root.a.accessible-node-labels.gpu.capacity=100;";
  const std::pair<std::string, std::string> cases[] = {
      {"yarn.admin.acl=ana, bo", "\"bo\" follows the first space, and so is a group"},
      {"yarn.admin.acl=ana ,bo", "\"bo\" follows the first space"},
      {"yarn.admin.acl=ana bo ops", "\"bo ops\" is read as one name"},
      {"yarn.admin.acl=ana,*", "\"*\" matches no one"},
      {"yarn.admin.acl=* ops", "lets everyone in"},
      {"root.a.acl_submit_applications=ana, bo", "so is a group"},
      {"hadoop.proxyuser.hive.groups=*", "until hadoop.proxyuser.hive.hosts is set"},
      {"hadoop.proxyuser.hive.hosts=*; hadoop.proxyuser.hive.users=ana bo", "read as one name"},
      {"hadoop.proxyuser.hive.hosts=10.0.0.*; hadoop.proxyuser.hive.users=*", "matches no one"},
      {".queue-mappings=u:*:a", "%user"},
      {"yarn.nodemanager.env-whitelist=PATH LANG", "only commas separate"},
      {"yarn.nodemanager.admin-env=A=1,2", "\"2\" is not NAME=VALUE"},
      {"yarn.nodemanager.resource-type.fpga=1", "yarn.resource-types declares fpga"},
      {"yarn.nodemanager.resource.memory-mb=16", "no container fits"},
      {"yarn.nodemanager.health-checker.disks.path=/bin/true", "scripts does not list disks"},
      {"yarn.nodemanager.node-labels.provider.configured-node-partition=gpu", "no queue can use"},
      {gpu + "yarn.node-labels.am.default-node-label-expression=GPU", "no queue can use"},
      {gpu + "root.a.accessible-node-labels=ssd", "does not list gpu"},
      {"root.a.default-node-label-expression=gpu", "can hold nothing"},
      {"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=0.9",
       "every disk counts as full"},
      {"yarn.nm.liveness-monitor.expiry-interval-ms=600", "lost between heartbeats"},
      {"yarn.am.liveness-monitor.expiry-interval-ms=600", "it is in milliseconds"},
      {"yarn.nodemanager.local-dirs=/a,~/b", "\"~/b\" is not expanded"},
      {"heddle.manager.state-dir=$HOME/state", "is not expanded"},
      {"yarn.nodemanager.env-whitelist=PATH,LC_*", "\"LC_*\" is not expanded"},
      {"heddle.manager.node-accounts=*", "list each account's name"},
      {"net.topology.node.switch.mapping.impl=a.TableMapping", "table.file.name is unset"},
      {"root.a.user-limit-factor=0", "lets no application run there"},
      {"root.a.max-parallel-apps=-1", "counts as 0, not as no limit"},
      {"yarn.nodemanager.overallocation.general-utilization-threshold=80", "it is a fraction"},
      {".max-parallel-apps=0", "lets no application run"},
      {"root.a.maximum-allocation-mb=512", "below yarn.scheduler.minimum-allocation-mb"},
      {"yarn.resourcemanager.nodemanager.minimum.version=v3", "refuses no node"}};
  for (const auto& [setting, expected] : cases)
    EXPECT_THAT(warnings_of(kQuietQueues + setting), Contains(HasSubstr(expected))) << setting;
  for (const std::string& sound :
       {std::string("yarn.admin.acl=ana,bo ops, dev"), std::string("yarn.admin.acl=\" ops\""),
        gpu + "yarn.nodemanager.node-labels.provider.configured-node-partition=gpu"}) {
    EXPECT_THAT(warnings_of(kQuietQueues + sound), IsEmpty());
  }
}

TEST(EntriesThatCanNeverMatch, AreNamedInAnAllocationFileAndWhenEmptyOrWrapped) {
  EXPECT_THAT(
      warnings_of("", "<queue name='root'><aclSubmitApps>\n  ana,bo\n</aclSubmitApps></queue>"),
      ElementsAre(HasSubstr("\"ana\" follows the first space")));
  EXPECT_THAT(warnings_of("",
                          "<queue name='p' type='parent'/><queuePlacementPolicy>"
                          "<rule name='default' queue='p'/></queuePlacementPolicy>"),
              ElementsAre(HasSubstr("can place nothing in root.p")));
  EXPECT_THAT(warnings_of("yarn.acl.enable=true; yarn.admin.acl=\"\""),
              Contains(HasSubstr("yarn.admin.acl is empty, which leaves it at *")));
}

TEST(TheFifoScheduler, HasOneQueueThatTakesEverySubmission) {
  const auto plan = plan_from_text("yarn.resourcemanager.scheduler.class=a.b.FifoScheduler");
  EXPECT_EQ(queue_at(*plan, "root.default").ordering, Ordering::fifo);
  EXPECT_EQ(plan->calculator, Calculator::memory_only);
  EXPECT_EQ(choose_queue(*plan, plan->tree, {.user = {"ana"}, .queue = "etl"}), "root.default");
}

}  // namespace
}  // namespace heddle
