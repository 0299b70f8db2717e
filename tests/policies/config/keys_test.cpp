#include <fmt/core.h>

#include <set>

#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/known_keys.h"
#include "policies/config/keys/master_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

Properties site_with(std::string_view key, std::string_view value) {
  Properties site;
  site.set(key, value);
  return site;
}

template <class Value>
void expect_default_is_allowed(const keys::Key<Value>& key) {
  if (!key.default_text.empty()) return;
  std::string written;
  if constexpr (std::is_same_v<Value, Duration>) {
    written = std::to_string(key.by_default / key.unit);
  } else {
    written = fmt::format("{}", key.by_default);
  }
  EXPECT_TRUE(site_with(key, written).get(key) == key.default_value()) << key.name;
}

TEST(Declarations, AreEachMadeOnceWithAMeaningAndADefaultThatAFileCouldGive) {
  using keys::Scope;
  for (const Scope scope : {Scope::site, Scope::queue, Scope::node_sizes, Scope::allocation_file,
                            Scope::executor_file}) {
    std::set<std::string> names;
    for (const keys::KnownKey& known : keys::known_keys(scope)) {
      EXPECT_TRUE(names.insert(known.pattern).second) << known.pattern;
      if (known.use != keys::KnownKey::Use::honoured) continue;
      std::visit(
          [](const auto* key) {
            EXPECT_NE(key->meaning, "") << key->name;
            expect_default_is_allowed(*key);
          },
          known.declaration);
    }
  }
}

TEST(ADeclaredKey, GivesItsDefaultItsUnitAndItsRange) {
  EXPECT_EQ(Properties().get(keys::kLogRetention), 3h);
  EXPECT_EQ(Properties().get_if_set(keys::kLogRetention), std::nullopt);
  EXPECT_EQ(site_with(keys::kLogRetention, "90").get(keys::kLogRetention), 90s);
  try {
    site_with(keys::kIoThreads, "65").get(keys::kIoThreads);
    ADD_FAILURE();
  } catch (const ConfigError& error) {
    EXPECT_EQ(error.finding.key, "heddle.manager.io-threads");
    EXPECT_STREQ(error.what(), "heddle.manager.io-threads is \"65\", and must be at most 64");
  }
}

TEST(AListsDefault, GivesWayToNoEntriesOnlyAsItsKeyAllows) {
  const auto entries = [](const keys::ListKey& key, std::string_view value) {
    return site_with(key, value).get(key).size();
  };
  EXPECT_EQ(entries(keys::kManagerAccounts, ","), 2U);
  EXPECT_EQ(entries(keys::kNodeAccounts, ","), 0U);
  EXPECT_EQ(entries(keys::kNodeAccounts, " "), 1U);
  EXPECT_EQ(entries(keys::kStockNodeTypes, " "), 0U);
  EXPECT_EQ(entries(keys::kStockNodeTypes, ""), 0U);
  EXPECT_EQ(entries(keys::kOpportunisticTypes, ""), 0U);
}

TEST(TheRangeOfAnAgentsKey, StopsNoManager) {
  const Configuration loaded =
      load_configuration(source_from_text("yarn.nodemanager.resource.memory-mb=0"));
  EXPECT_THAT(loaded.errors, IsEmpty());
  EXPECT_THAT(refusal_of([&] { loaded.site.get(keys::kNodeMemory); }), HasSubstr("at least 1"));
}

TEST(YarnsStore, MayNotOverlapHeddlesWhereverItIs) {
  const std::string ha =
      "yarn.resourcemanager.ha.enabled=true; yarn.resourcemanager.ha.rm-ids=a;"
      "yarn.resourcemanager.hostname.a=localhost; yarn.resourcemanager.cluster-id=c;"
      "hadoop.zk.address=localhost:1;";
  EXPECT_THAT(errors_of(ha), IsEmpty());
  EXPECT_THAT(errors_of(ha + "yarn.resourcemanager.zk-state-store.parent-path=/heddle"),
              ElementsAre(HasSubstr("overlaps YARN's /heddle")));
}

TEST(ANodesNewSize, StopsNoContainerWhateverItsTimeout) {
  const auto warnings = [](const std::string& seconds) {
    return load_files({{"dynamic-resources.xml",
                        configuration_xml(
                            property_xml("yarn.resource.dynamic.nodes", "a:1") +
                            property_xml("yarn.resource.dynamic.a:1.overcommittimeout", seconds))}})
        .warnings;
  };
  EXPECT_THAT(warnings("-1"), IsEmpty());
  EXPECT_THAT(warnings("0"), ElementsAre(HasSubstr("no container is stopped")));
}

}  // namespace
}  // namespace heddle
