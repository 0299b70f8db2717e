#pragma once

#include <stdexcept>

#include "policies/config/configuration.h"
#include "policies/model/setting_text.h"

// Plans for tests, made by the real loader with no file on disk. Link heddle_config.
namespace heddle {

// One KEY=VALUE on each line, or between semicolons. A key that begins with "root." or "." follows
// "yarn.scheduler.capacity". A value in double quotes keeps its spaces. `allocations` is what goes
// inside fair-scheduler.xml's <allocations>.
inline ConfigurationSource source_from_text(std::string_view settings,
                                            std::string_view allocations = "") {
  ConfigurationSource source;
  for (const std::string& line : split_list(settings, '\n')) {
    for (const std::string& setting : split_list(line, ';')) {
      const size_t equals = setting.find('=');
      std::string key(trimmed(setting.substr(0, equals)));
      std::string value(trimmed(setting.substr(equals + 1)));
      if (key.starts_with("root.")) key = '.' + key;
      if (key.starts_with('.')) key = "yarn.scheduler.capacity" + key;
      if (value.starts_with('"')) value = value.substr(1, value.size() - 2);
      source.overrides.emplace_back(key, value);
    }
  }
  if (!allocations.empty()) {
    source.stand_ins["fair-scheduler.xml"] =
        "<allocations>" + std::string(allocations) + "</allocations>";
  }
  return source;
}

inline std::shared_ptr<const QueuePlan> plan_from_text(std::string_view settings,
                                                       std::string_view allocations = "") {
  const Configuration configuration = load_configuration(source_from_text(settings, allocations));
  if (!configuration.plan) throw std::invalid_argument(configuration.errors.front());
  return configuration.plan;
}

}  // namespace heddle
