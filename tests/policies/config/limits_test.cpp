#include <fmt/core.h>

#include <ctime>

#include "policies/admission/admission.h"
#include "policies/shares/capacity.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::vector<std::string> site_errors(const std::string& xml) {
  return load_files({{"yarn-site.xml", xml}}).errors;
}

std::map<std::string, std::string> files_with_leaves(Dialect dialect, int count) {
  std::string body;
  std::string names;
  for (int leaf = 0; leaf < count; ++leaf) {
    names += fmt::format("q{},", leaf);
    body +=
        dialect == Dialect::fair
            ? fmt::format("<queue name='q{}'><weight>2</weight></queue>\n", leaf)
            : property_xml(fmt::format("yarn.scheduler.capacity.root.q{}.capacity", leaf), "2w");
  }
  if (dialect == Dialect::fair)
    return {{"fair-scheduler.xml", "<allocations>" + body + "</allocations>"}};
  return {{"capacity-scheduler.xml",
           configuration_xml(body + property_xml("yarn.scheduler.capacity.root.queues", names))}};
}

// Processor time, which other programs on the machine do not add to; the best of three.
double seconds_to_load(Dialect dialect, int leaves) {
  const auto files = files_with_leaves(dialect, leaves);
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    const std::clock_t start = std::clock();
    const auto plan = load_files(files).plan;
    const Resources size = amounts(1 << 30, 1 << 20);
    const auto capacities = compute_capacities(*plan, plan->tree, "", size);
    compute_fair_shares(plan->tree, capacities, std::vector<bool>(capacities.size(), true), size);
    EXPECT_EQ(std::ssize(compute_application_caps(*plan, plan->tree, {{"", size}})), leaves + 1);
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

TEST(Loading, TenTimesTheQueuesCostsAboutTenTimesAsMuch) {
  for (const Dialect dialect : {Dialect::capacity, Dialect::fair}) {
    const double ratio = seconds_to_load(dialect, 10'000) / seconds_to_load(dialect, 1000);
    RecordProperty(dialect == Dialect::fair ? "fair_ratio" : "capacity_ratio",
                   std::to_string(ratio));
    EXPECT_LT(ratio, 25) << "quadratic cost would be near 100";
  }
}

TEST(Limits, RefuseDeepMarkup) {
  for (const size_t depth : {101, 100'000}) {
    EXPECT_THAT(site_errors(configuration_xml(repeated("<a>", depth) + repeated("</a>", depth))),
                ElementsAre(HasSubstr("nested")));
  }
}

TEST(Limits, RefuseTooMuchMarkup) {
  EXPECT_THAT(site_errors(repeated("<a/>", 2'000'001)),
              ElementsAre(HasSubstr("over 2000000 tags")));
  EXPECT_THAT(site_errors("<configuration" + repeated(" a=''", 10'001) + "/>"),
              ElementsAre(HasSubstr("attributes")));
}

TEST(Limits, RefuseDeepQueues) {
  std::string settings;
  for (std::string path = "root"; path.size() < 200; path += ".q")
    settings += path + ".queues=q;" + path + ".q.capacity=100;";
  EXPECT_THAT(errors_of(settings), ElementsAre(HasSubstr("only 64 deep")));
  EXPECT_THAT(errors_of("", repeated("<queue name='q'>", 65) + repeated("</queue>", 65)),
              ElementsAre(HasSubstr("only 64 deep")));
}

TEST(Limits, RefuseTooManyQueuesOrTypes) {
  std::string names;
  for (size_t leaf = 0; leaf < kMaxQueues; ++leaf) names += fmt::format("q{},", leaf);
  EXPECT_THAT(errors_of("root.queues=" + names), Contains(HasSubstr("more than 100000 queues")));
  EXPECT_THAT(errors_of("yarn.resource-types=a,b,c,d,e,f,g"),
              ElementsAre(HasSubstr("g is one too many")));
}

TEST(Limits, RefuseEntitiesThatMultiply) {
  std::string entities = "<!ENTITY e0 'ha'>";
  for (int level = 1; level <= 9; ++level) {
    entities +=
        fmt::format("<!ENTITY e{} '{}'>", level, repeated(fmt::format("&e{};", level - 1), 10));
  }
  EXPECT_THAT(site_errors("<!DOCTYPE configuration [" + entities + "]>" +
                          configuration_xml(property_xml("a", "&e9;"))),
              ElementsAre(HasSubstr("yarn-site.xml")));
  EXPECT_THAT(site_errors("<!DOCTYPE configuration [<!ENTITY e '" + repeated("x", 100'000) +
                          "'>]>" + configuration_xml(property_xml("a", repeated("&e;", 100'000)))),
              ElementsAre(HasSubstr("yarn-site.xml")));
}

TEST(Limits, RefuseVariablesThatMultiply) {
  std::string doubling = property_xml("v0", "x");
  std::string copies = property_xml("big", repeated("x", 1 << 20));
  for (int level = 1; level <= 60; ++level) {
    doubling +=
        property_xml(fmt::format("v{}", level), repeated(fmt::format("${{v{}}}", level - 1), 2));
    copies += property_xml(fmt::format("v{}", level), "${big}");
  }
  EXPECT_THAT(site_errors(configuration_xml(doubling)),
              ElementsAre(HasSubstr("100 substitutions")));
  EXPECT_THAT(site_errors(configuration_xml(copies)), Contains(HasSubstr("larger than 32 MiB")));
}

TEST(Limits, RefuseIncludesThatMultiplyOrNestDeeply) {
  for (const size_t width : {1, 10}) {
    std::map<std::string, std::string> files;
    const int levels = width == 1 ? 20 : 9;
    for (int level = 0; level <= levels; ++level) {
      files[level == 0 ? "yarn-site.xml" : std::to_string(level)] = configuration_xml(
          repeated(fmt::format("<xi:include href='{}'/>", level + 1), level < levels ? width : 0));
    }
    EXPECT_THAT(load_files(files).errors,
                ElementsAre(HasSubstr(width == 1 ? "more than 16 deep" : "more than 1000 files")));
  }
}

TEST(Limits, BoundTheReport) {
  std::string settings;
  for (int key = 0; key < 2000; ++key) settings += fmt::format("heddle.unknown{}=1;", key);
  const std::vector<std::string> warnings = warnings_of(settings);
  EXPECT_EQ(warnings.size(), 1001);
  EXPECT_THAT(warnings.back(), HasSubstr("only the first 1000"));
}

}  // namespace
}  // namespace heddle
