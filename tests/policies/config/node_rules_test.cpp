#include <gmock/gmock.h>

#include "policies/config/configuration.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Configuration with_host_files(const std::string& settings,
                              std::map<std::string, std::string> files) {
  ConfigurationSource source = source_from_text(settings);
  source.stand_ins = std::move(files);
  return load_configuration(source);
}

TEST(NodeRulesByAddress, ListsMatchAnyAddressOfANodeInAnySpelling) {
  const Configuration loaded = with_host_files(
      "yarn.resourcemanager.nodes.include-path=in; yarn.resourcemanager.nodes.exclude-path=out",
      {{"in", "192.0.2.1 192.0.2.2:45 2001:DB8:0:0:0:0:0:1 named"}, {"out", "192.0.2.9"}});
  EXPECT_THAT(loaded.warnings, ElementsAre());
  const NodeRules& rules = loaded.nodes;
  EXPECT_EQ(rules.refusal("n", "n:45", {"192.0.2.7", "192.0.2.1"}), std::nullopt);
  EXPECT_EQ(rules.refusal("n", "n:45", {"192.0.2.2"}), std::nullopt);
  EXPECT_EQ(rules.refusal("n", "n:45", {"2001:db8::1"}), std::nullopt);
  EXPECT_EQ(rules.refusal("[2001:db8::1]", "[2001:db8::1]:45"), std::nullopt);
  EXPECT_THAT(rules.refusal("n", "n:46", {"192.0.2.2"}).value(), HasSubstr("include-path"));
  EXPECT_THAT(rules.refusal("n", "n:45").value(), HasSubstr("include-path"));
  EXPECT_THAT(rules.refusal("named", "named:45", {"192.0.2.9"}).value(),
              HasSubstr("named (192.0.2.9) is listed in out"));
}

TEST(NodeRulesByAddress, AnAddressHasItsOwnTimeout) {
  const NodeRules rules =
      with_host_files(
          "yarn.resourcemanager.nodes.exclude-path=out.xml",
          {{"out.xml", "<hosts><host><name>192.0.2.1</name><timeout>7</timeout></host></hosts>"}})
          .nodes;
  EXPECT_EQ(rules.drain_seconds("n", "n:45", 60, {"192.0.2.1"}), 7);
  EXPECT_EQ(rules.drain_seconds("n", "n:45", 60, {"192.0.2.2"}), 60);
}

TEST(NodeRulesByAddress, AnEntryThatCanMatchNoNodeIsNamed) {
  for (const char* entry : {"192.0.2.0/24", "*.example", "w[1-3]", "http://w1", "w1;w2"}) {
    EXPECT_THAT(
        with_host_files("yarn.resourcemanager.nodes.exclude-path=out", {{"out", entry}}).warnings,
        ElementsAre(HasSubstr(entry)));
    EXPECT_THAT(with_host_files("net.topology.table.file.name=racks",
                                {{"racks", std::string(entry) + " /r1\nw_2.example:45 /r2"}})
                    .warnings,
                ElementsAre(HasSubstr(entry)));
  }
  EXPECT_THAT(with_host_files("yarn.resourcemanager.nodes.include-path=in",
                              {{"in", "a* b* c* d* e* f* g* [::1]:45 ::2 h"}})
                  .warnings,
              ElementsAre(HasSubstr("\"d*\", \"e*\", and 2 more;")));
}

TEST(NodeRulesByAddress, ATableKnowsANodeByItsAddressBeforeItsName) {
  const NodeRules rules = with_host_files("net.topology.table.file.name=racks",
                                          {{"racks", "n /by-name\n192.0.2.1 /by-address"}})
                              .nodes;
  EXPECT_EQ(rules.rack("n", {"192.0.2.1"}), "/by-address");
  EXPECT_EQ(rules.rack("n", {"192.0.2.2"}), "/by-name");
}

TEST(NodeRulesByAddress, TheMappingClassChoosesBetweenAScriptAndATable) {
  const std::string both = "net.topology.table.file.name=racks; net.topology.script.file.name=ask";
  const std::map<std::string, std::string> files{{"racks", "n /table"}, {"ask", ""}};
  const Configuration plain = with_host_files(both, files);
  EXPECT_EQ(plain.nodes.rack("n", {}, "script"), "/script");
  EXPECT_THAT(plain.warnings, ElementsAre(HasSubstr("no effect beside a script")));
  const Configuration table = with_host_files(
      both + "; net.topology.node.switch.mapping.impl=org.apache.hadoop.net.TableMapping", files);
  EXPECT_EQ(table.nodes.script(), std::nullopt);
  EXPECT_EQ(table.nodes.rack("n", {}, "script"), "/table");
}

}  // namespace
}  // namespace heddle
