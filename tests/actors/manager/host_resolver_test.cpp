#include "actors/manager/host_resolver.h"

#include <gmock/gmock.h>

#include <fstream>
#include <future>

#include "actors/manager/admin/proxy_hosts.h"
#include "policies/admission/admission.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const HostLookup& once_done(const std::shared_ptr<const HostLookup>& lookup) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(90);
  while (!lookup->done && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_TRUE(lookup->done);
  return *lookup;
}

HostAddresses no_such_name(const std::string& /*name*/) { throw InputError("no such name"); }

TEST(HostNames, ASlowOneDelaysNoOtherNorTheResolversEnd) {
  std::promise<void> answer;
  std::shared_ptr<const HostLookup> slow;
  {
    HostResolver resolver([gate = answer.get_future().share()](const std::string& name) {
      if (name == "slow") gate.wait();
      return HostAddresses{"192.0.2.1"};
    });
    slow = resolver.look_up("slow");
    EXPECT_THAT(once_done(resolver.look_up("quick")).addresses, ElementsAre("192.0.2.1"));
    EXPECT_TRUE(resolver.look_up("192.0.2.5")->done);
  }
  EXPECT_FALSE(slow->done);
  answer.set_value();
  once_done(slow);
}

TEST(HostNames, AFailureKeepsTheAddressesThatWereKnown) {
  HostResolver resolver(no_such_name);
  const auto lookup = resolver.look_up("n", {"192.0.2.1"});
  EXPECT_EQ(once_done(lookup).name_failure, "no such name");
  EXPECT_THAT(lookup->addresses, ElementsAre("192.0.2.1"));
}

class Topology : public testing::Test {
 protected:
  Topology() {
    std::string pattern = testing::TempDir() + "heddle-topology-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~Topology() override { std::filesystem::remove_all(folder); }

  // With no "#!" line.
  TopologyScript script_of(const std::string& text) const {
    std::ofstream(folder / "script") << "cd " << folder << '\n' << text << '\n';
    std::filesystem::permissions(folder / "script", std::filesystem::perms::owner_all);
    return {folder / "script"};
  }

  static std::vector<std::string> answers(const TopologyScript& script,
                                          const std::vector<std::string>& hosts) {
    std::vector<std::string> said;
    for (const auto& answer : ask_topology_script(script, hosts, {})) {
      said.push_back(answer.rack + answer.failure);
    }
    return said;
  }

  std::filesystem::path folder;
};

TEST_F(Topology, ARunGetsAtMostTheConfiguredNumberOfHosts) {
  TopologyScript script =
      script_of("until [ -e go ]; do sleep 0.01; done; for each; do echo /$#/$each; done");
  script.most_arguments = 3;
  HostResolver resolver(no_such_name);
  std::map<std::string, std::shared_ptr<const HostLookup>> lookups;
  for (int host = 1; host <= 9; ++host) {
    const std::string address = "192.0.2." + std::to_string(host);
    lookups[address] = resolver.look_up(address, {}, script);
  }
  std::ofstream(folder / "go").close();
  char most = '0';
  for (const auto& [address, lookup] : lookups) {
    const std::string& rack = once_done(lookup).script_answer.rack;
    EXPECT_THAT(rack, testing::EndsWith("/" + address));
    most = std::max(most, rack.at(1));
  }
  EXPECT_EQ(most, '3');
}

TEST_F(Topology, AScriptThatAnswersForOneHostAtATimeWorks) {
  EXPECT_THAT(answers(script_of("[ $1 != b ] && echo /$1"), {"a", "b", "c", "-x"}),
              ElementsAre("/a", HasSubstr("exited with status 1"), "/c", HasSubstr("not run")));
}

TEST_F(Topology, EachWayOfFailingIsNamed) {
  EXPECT_THAT(answers({folder / "absent"}, {"a"}), ElementsAre(HasSubstr("cannot be run")));
  for (const char* text : {"true", "echo /one /two", "head -c 100000 /dev/zero"}) {
    EXPECT_THAT(answers(script_of(text), {"a"}), ElementsAre(HasSubstr("did not print one rack")));
  }
  TopologyScript endless = script_of("yes");
  endless.timeout = std::chrono::milliseconds(50);
  EXPECT_THAT(answers(endless, {"a", "b"}), testing::Each(HasSubstr("killed after 0.05 s")));
}

TEST(ProxyHostNames, AdmitTheirAddressesAndKeepThemThroughAFailure) {
  HostAddresses published{"192.0.2.1"};
  ProxyHosts hosts(std::make_shared<HostResolver>(
      [&](const std::string& name) { return published.empty() ? no_such_name(name) : published; }));
  std::vector<std::string> warnings;
  const auto admitted = [&](bool anew) {
    Configuration loaded =
        load_configuration({.folder = "/nonexistent",
                            .overrides = {{"hadoop.proxyuser.livy.hosts", "edge"},
                                          {"hadoop.proxyuser.livy.users", "*"}}});
    hosts.add_addresses(loaded, anew);
    warnings = loaded.warnings;
    std::vector<std::string> addresses{"192.0.2.1", "192.0.2.2"};
    std::erase_if(addresses, [&](const std::string& address) {
      try {
        require_proxy(*loaded.plan, {"livy"}, {"ana"}, address);
        return false;
      } catch (const InputError&) {
        return true;
      }
    });
    return addresses;
  };
  EXPECT_THAT(admitted(true), ElementsAre("192.0.2.1"));
  published = {"192.0.2.2"};
  EXPECT_THAT(admitted(false), ElementsAre("192.0.2.1"));
  EXPECT_THAT(admitted(true), ElementsAre("192.0.2.2"));
  EXPECT_THAT(warnings, ElementsAre());
  published = {};
  EXPECT_THAT(admitted(true), ElementsAre("192.0.2.2"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not resolve (no such name)")));
}

}  // namespace
}  // namespace heddle
