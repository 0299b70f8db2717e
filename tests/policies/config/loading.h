#pragma once

#include <gmock/gmock.h>

#include "policies/model/input_error.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline void PrintTo(const Resources& resources, std::ostream* out) {
  *out << '<' << resources[0] << ',' << resources[1] << ',' << resources[2] << '>';
}

inline Resources amounts(int64_t memory_mb, int64_t vcores, int64_t third = 0) {
  return {{memory_mb, vcores, third}};
}

inline std::vector<std::string> errors_of(std::string_view settings,
                                          std::string_view allocations = "") {
  return load_configuration(source_from_text(settings, allocations)).errors;
}

// Of a configuration that loads.
inline std::vector<std::string> warnings_of(std::string_view settings,
                                            std::string_view allocations = "") {
  const Configuration configuration = load_configuration(source_from_text(settings, allocations));
  EXPECT_THAT(configuration.errors, IsEmpty());
  return configuration.warnings;
}

inline Configuration load_files(std::map<std::string, std::string> files) {
  return load_configuration({.stand_ins = std::move(files)});
}

inline std::string property_xml(const std::string& key, const std::string& value) {
  return "<property><name>" + key + "</name><value>" + value + "</value></property>\n";
}

// The first property is on line 2.
inline std::string configuration_xml(const std::string& body) {
  return "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n" + body + "</configuration>";
}

inline const QueueSpec& queue_at(const QueuePlan& plan, std::string_view path) {
  return plan.tree[plan.tree.find(path).value()];
}

// The text of the InputError that `action` throws; empty if it throws none.
template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace heddle
