#include <gmock/gmock.h>

#include <fstream>

#include "tests/keys/behaviour.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {
namespace {

// Each line is settings, or else elements of the allocation file.
Configuration configuration_of(const std::vector<std::string>& lines) {
  std::string settings;
  std::string allocations;
  for (const std::string& line : lines)
    (line.starts_with('<') ? allocations : settings) += line + '\n';
  ConfigurationSource source = source_from_text(settings, allocations);
  source.stand_ins.insert(
      {{"n1.txt", "n1"},
       {"n2.txt", "n2"},
       {"racks.txt", "n1 /r1"},
       {"pools.xml", "<allocations><queue name='a'><weight>9</weight></queue></allocations>"},
       {"rules.json", R"({"rules": [{"type": "user", "matches": "*", "policy": "reject"}]})"}});
  return load_configuration(source);
}

class Baseline {
 public:
  explicit Baseline(std::vector<std::string> lines)
      : lines_(std::move(lines)), configuration_(configuration_of(lines_)) {
    if (!configuration_.plan) throw std::invalid_argument(configuration_.errors.front());
  }

  bool is_changed_by(const std::string& change) {
    std::vector<std::string> lines = lines_;
    lines.push_back(change);
    const Configuration changed = configuration_of(lines);
    if (!changed.plan) throw std::invalid_argument(changed.errors.front());
    if (admission_record(changed) != admission_record(configuration_)) return true;
    if (!scheduled_) scheduled_ = scheduling_record(configuration_);
    return scheduling_record(changed) != *scheduled_;
  }

 private:
  std::vector<std::string> lines_;
  Configuration configuration_;
  std::optional<std::string> scheduled_;
};

TEST(PlanKeys, EachChangesWhatIsAdmittedOrScheduled) {
  std::ifstream table(HEDDLE_SOURCE_DIR "/tests/keys/plan_keys.txt");
  std::vector<std::vector<std::string>> given(2);  // By "given", and then by "and".
  std::optional<Baseline> baseline;
  int changes = 0;
  for (std::string line; std::getline(table, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::string verb = line.substr(0, line.find(' '));
    const std::string text(trimmed(line.substr(verb.size())));
    if (verb == "change") {
      std::vector<std::string> lines = given[0];
      lines.insert(lines.end(), given[1].begin(), given[1].end());
      if (!baseline) baseline.emplace(lines);
      EXPECT_TRUE(baseline->is_changed_by(text)) << text;
      ++changes;
      continue;
    }
    if (baseline) given[1].clear();
    if (baseline && verb == "given") given[0].clear();
    baseline.reset();
    given[verb == "given" ? 0 : 1].push_back(text);
  }
  EXPECT_GT(changes, 100);
}

TEST(PlanKeys, AKeyWithNoEffectIsSeenToHaveNone) {
  Baseline baseline({"root.queues=a,b; root.a.capacity=50; root.b.capacity=50",
                     "yarn.resourcemanager.scheduler.monitor.enable=true"});
  EXPECT_FALSE(baseline.is_changed_by(".schedule-asynchronously.enable=true"));
}

}  // namespace
}  // namespace heddle
