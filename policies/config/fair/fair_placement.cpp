#include <fmt/core.h>

#include "policies/config/fair/fair_file.h"
#include "policies/config/keys/fair_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

struct PlacementRule {
  MappingRule mapping;
  bool terminal = false;  // It has a queue, or a rejection, for every application.
};

const XmlElement* nested_rule(const XmlElement& element) {
  const XmlElement* nested = nullptr;
  for (const XmlElement& child : element.children) {
    if (lower_case(child.name) == "rule") nested = &child;
  }
  return nested;
}

std::string rule_name(const XmlElement& element) {
  return lower_case(trimmed(element.attribute("name").value_or("")));
}

std::string create_attribute(const XmlElement& element) {
  const std::string word = lower_case(trimmed(element.attribute("create").value_or("")));
  return word.empty() ? "true" : word;
}

PlacementRule parse_plain_rule(const XmlElement& element) {
  const std::string name = rule_name(element);
  const bool create = create_attribute(element) == "true";
  PlacementRule rule{{.create = create}, create};
  if (name == "user" || name == "nesteduserqueue") {
    rule.mapping.target = "root.%user";
  } else if (name == "primarygroup") {
    rule.mapping.target = "root.%primary_group";
  } else if (name == "secondarygroupexistingqueue" || name == "specified") {
    rule.mapping.target = name == "specified" ? "%specified" : "root.%secondary_group";
    rule.terminal = false;
  } else if (name == "default") {
    rule.mapping.target = trimmed(element.attribute("queue").value_or(""));
    if (rule.mapping.target.empty()) rule.mapping.target = "default";
  } else if (name == "reject") {
    rule = {{.action = MappingRule::Action::reject}, true};
  } else {
    throw InputError(
        "its name must be one of specified, user, primaryGroup, "
        "secondaryGroupExistingQueue, nestedUserQueue, default and reject");
  }
  return rule;
}

// A nested rule chooses the parent of the queue that the outer one names.
PlacementRule parse_placement_rule(const XmlElement& element) {
  PlacementRule rule = parse_plain_rule(element);
  const XmlElement* nested = nested_rule(element);
  if (nested == nullptr) {
    if (rule_name(element) == "nesteduserqueue") throw InputError("it needs a <rule> inside it");
    return rule;
  }
  if (!rule.mapping.target.starts_with("root.%")) throw InputError("it takes no <rule> inside it");
  if (rule_name(*nested) == "reject" || rule_name(*nested) == "nesteduserqueue") {
    throw InputError("the <rule> inside it can be neither reject nor nestedUserQueue");
  }
  const PlacementRule parent = parse_plain_rule(*nested);
  rule.mapping.target.replace(0, std::string_view("root").size(), parent.mapping.target);
  rule.mapping.create_parent = parent.mapping.create;
  rule.terminal = rule.terminal && parent.terminal;
  return rule;
}

std::vector<MappingRule> rules_from_keys(Settings& settings) {
  const bool create = settings.get(keys::kAllowUndeclaredPools);
  const bool by_user = settings.get(keys::kUserAsDefaultQueue);
  std::vector<MappingRule> rules{{.target = "%specified", .create = create}};
  if (by_user) rules.push_back({.target = "root.%user", .create = create});
  if (!by_user || !create) rules.push_back({.target = "default"});
  return rules;
}

}  // namespace

std::vector<MappingRule> read_placement_policy(Settings& settings, const XmlElement* policy) {
  if (policy == nullptr) return rules_from_keys(settings);
  Findings& findings = settings.findings();
  std::vector<MappingRule> rules;
  bool ended = false;
  for (const XmlElement& element : policy->children) {
    if (lower_case(element.name) != "rule") {
      findings.warn(element.place, fmt::format("<{}> is not <rule>, and is ignored", element.name));
      continue;
    }
    const std::string tag =
        fmt::format("<rule name={}>", in_quotes(element.attribute("name").value_or("")));
    for (const auto& [name, value] : element.attributes) {
      if (name == "name" || name == "create" || name == "queue") continue;
      const auto nearest = nearest_spelling(name, {"name", "create", "queue"});
      findings.warn(element.place, fmt::format("the attribute {} of {} is ignored{}", name, tag,
                                               nearest ? "; did you mean " + *nearest + "?" : ""));
    }
    for (const XmlElement* each : {&element, nested_rule(element)}) {
      const std::string create = each == nullptr ? "true" : create_attribute(*each);
      if (create == "true" || create == "false") continue;
      findings.warn(each->place, fmt::format("create={} in {} counts as false, as in YARN",
                                             in_quotes(create), tag));
    }
    try {
      const PlacementRule rule = parse_placement_rule(element);
      if (ended) {
        findings.warn(element.place,
                      fmt::format("{} follows a rule that takes every application", tag));
      }
      rules.push_back(rule.mapping);
      ended = ended || rule.terminal;
    } catch (const InputError& error) {
      findings.error(element.place, fmt::format("{} is wrong: {}", tag, error.what()));
      ended = true;
    }
  }
  if (ended) return rules;
  if (rules.empty()) {
    findings.warn(policy->place, "<queuePlacementPolicy> has no <rule>, and is ignored");
    return rules_from_keys(settings);
  }
  findings.error(policy->place,
                 "an application could pass every rule of <queuePlacementPolicy>; "
                 "end it with <rule name=\"default\"/> or <rule name=\"reject\"/>");
  return rules;
}

}  // namespace heddle
