#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policies/config/capacity/capacity_file.h"
#include "policies/config/keys/capacity_keys.h"
#include "policies/config/site/access_lists.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// Checks a target's parts, and puts its variables in lower case.
std::string parse_target(std::string_view text) {
  constexpr std::array<std::string_view, 6> kVariables{
      "%user", "%primary_group", "%secondary_group", "%application", "%specified", "%default"};
  const std::vector<std::string> parts = split_list(text, '.');
  if (std::ssize(parts) != std::ranges::count(text, '.') + 1) {
    throw InputError(fmt::format("the queue {} has an empty part", in_quotes(text)));
  }
  std::string target;
  for (const std::string& part : parts) {
    const bool variable = part.starts_with('%');
    if (variable && std::ranges::find(kVariables, lower_case(part)) == kVariables.end()) {
      throw InputError(
          fmt::format("{} is none of %user, %primary_group, %secondary_group, "
                      "%application, %specified and %default",
                      in_quotes(part)));
    }
    target += (target.empty() ? "" : ".") + (variable ? lower_case(part) : part);
  }
  return target;
}

// Throws if no value of its variables could make the target a leaf.
void require_reachable(const QueuePlan& plan, const MappingRule& rule) {
  if (rule.action == MappingRule::Action::reject || rule.target.starts_with('%')) return;
  const size_t variable = rule.target.find(".%");
  const std::string path = full_queue_path(plan, plan.tree, rule.target.substr(0, variable));
  const auto found = plan.tree.find(path);
  if (variable == std::string::npos && found && !plan.tree[*found].leaf) {
    throw InputError(path + " is a parent queue, and applications run only in leaves");
  }
  if (variable != std::string::npos && found && plan.tree[*found].leaf) {
    throw InputError(path + " is a leaf, and can have no children");
  }
  if (found) return;
  const QueueSpec& ancestor = plan.tree[deepest_ancestor(plan.tree, path)];
  if (queues_from_templates(ancestor, variable == std::string::npos ? path : path + ".*").empty()) {
    throw InputError(
        fmt::format("there is no queue {}, and it is not created automatically", path));
  }
}

void add_mapping(Settings& settings, std::string_view key, MappingRule rule, QueuePlan& plan) {
  const std::string& name = rule.matched_name;
  if (rule.match != MappingRule::Match::application && rule.match != MappingRule::Match::all) {
    if (name.find_first_of("*%,") != std::string::npos) {
      settings.warn(key, fmt::format(", in which {} matches no one: a rule takes one name, or for "
                                     "every user %user (in JSON, *)",
                                     in_quotes(name)));
    } else if (const auto fault = unmatchable_name(name)) {
      settings.warn(key, *fault);
    }
  }
  try {
    require_reachable(plan, rule);
  } catch (const InputError& error) {
    // YARN does not check a new default, and a later rule may not use it.
    if (rule.action != MappingRule::Action::set_default) throw;
    settings.warn(key, fmt::format(", but for setDefaultQueue, {}", error.what()));
  }
  plan.admission.mappings.push_back(std::move(rule));
}

// "u:USER:QUEUE" or "g:GROUP:QUEUE"; among applications' mappings, "NAME:QUEUE".
MappingRule parse_legacy_rule(std::string_view text, bool by_application) {
  std::vector<std::string> fields = split_list(text, ':');
  if (by_application) fields.insert(fields.begin(), "a");
  const std::string kind = fields.empty() ? "" : lower_case(fields[0]);
  if (fields.size() != 3 || (!by_application && kind != "u" && kind != "g")) {
    throw InputError(by_application ? "write NAME:QUEUE" : "write u:USER:QUEUE or g:GROUP:QUEUE");
  }
  MappingRule rule{.matched_name = fields[1],
                   .target = parse_target(fields[2]),
                   .fallback = MappingRule::Fallback::place_default};
  if (kind == "g") {
    rule.match = MappingRule::Match::group;
  } else if (lower_case(fields[1]) == (by_application ? "%application" : "%user")) {
    rule.matched_name.clear();
  } else {
    rule.match = by_application ? MappingRule::Match::application : MappingRule::Match::user;
  }
  return rule;
}

void read_legacy_rules(Settings& settings, QueuePlan& plan) {
  for (const bool by_application : {false, true}) {
    const keys::ListKey& key = by_application ? keys::kApplicationMappings : keys::kQueueMappings;
    for (const std::string& text : settings.get(key)) {
      try {
        add_mapping(settings, key, parse_legacy_rule(text, by_application), plan);
      } catch (const InputError& error) {
        settings.error(key, fmt::format("; in {}, {}", in_quotes(text), error.what()));
      }
    }
  }
}

class JsonRule {
 public:
  explicit JsonRule(const nlohmann::json& fields) : fields_(fields) {
    if (!fields.is_object()) throw InputError("it is not an object");
    const std::vector<std::string_view> known{"type",           "matches",        "policy",
                                              "parentQueue",    "value",          "create",
                                              "fallbackResult", "customPlacement"};
    for (const auto& [name, value] : fields.items()) {
      if (std::ranges::find(known, name) != known.end()) continue;
      const auto nearest = nearest_spelling(name, known);
      throw InputError(fmt::format("{} is no field of a rule{}", in_quotes(name),
                                   nearest ? "; did you mean " + *nearest + "?" : ""));
    }
  }

  MappingRule parse() const {
    MappingRule rule;
    parse_match(rule);
    parse_policy(rule);
    const std::string create = lower_case(text("create").value_or("true"));
    if (create != "true" && create != "false") throw InputError("create must be true or false");
    rule.create = create == "true";
    const std::string fallback = lower_case(text("fallbackResult").value_or("skip"));
    if (fallback == "reject") {
      rule.fallback = MappingRule::Fallback::reject;
    } else if (fallback == "placedefault") {
      rule.fallback = MappingRule::Fallback::place_default;
    } else if (fallback != "skip") {
      throw InputError("fallbackResult must be skip, placeDefault or reject");
    }
    return rule;
  }

 private:
  std::optional<std::string> text(const std::string& name) const {
    const auto field = fields_.find(name);
    if (field == fields_.end() || field->is_null()) return std::nullopt;
    if (field->is_structured()) throw InputError(name + " must be a string");
    std::string value(trimmed(field->is_string() ? field->get<std::string>() : field->dump()));
    return value.empty() ? std::nullopt : std::optional(value);
  }

  std::string required(const std::string& name) const {
    if (const auto value = text(name)) return *value;
    throw InputError(fmt::format("it needs \"{}\"", name));
  }

  void parse_match(MappingRule& rule) const {
    const std::string type = lower_case(required("type"));
    const std::string name = required("matches");
    if (type != "user" && type != "group" && type != "application") {
      throw InputError("type must be user, group or application");
    }
    if (name == "*" && type == "group") throw InputError("a group cannot be *");
    if (name == "*" || (type == "application" && name == "%application")) return;
    rule.matched_name = name;
    rule.match = type == "user"    ? MappingRule::Match::user
                 : type == "group" ? MappingRule::Match::group
                                   : MappingRule::Match::application;
  }

  void parse_policy(MappingRule& rule) const {
    const std::map<std::string, std::string> under_parent{
        {"user", "%user"},
        {"primarygroup", "%primary_group"},
        {"secondarygroup", "%secondary_group"},
        {"primarygroupuser", "%primary_group.%user"},
        {"secondarygroupuser", "%secondary_group.%user"},
        {"applicationname", "%application"}};
    const std::string policy = lower_case(required("policy"));
    if (const auto found = under_parent.find(policy); found != under_parent.end()) {
      const auto parent = text("parentQueue");
      rule.target = parse_target(parent ? *parent + '.' + found->second : found->second);
    } else if (policy == "specified" || policy == "defaultqueue") {
      rule.target = policy == "specified" ? "%specified" : "%default";
    } else if (policy == "custom") {
      rule.target = parse_target(required("customPlacement"));
    } else if (policy == "setdefaultqueue") {
      rule.action = MappingRule::Action::set_default;
      rule.target = parse_target(required("value"));
    } else if (policy == "reject") {
      rule.action = MappingRule::Action::reject;
    } else {
      throw InputError(
          "policy must be one of specified, reject, defaultQueue, user, primaryGroup, "
          "secondaryGroup, primaryGroupUser, secondaryGroupUser, applicationName, "
          "setDefaultQueue and custom");
    }
  }

  const nlohmann::json& fields_;
};

nlohmann::json parse_rule_list(const std::string& text) {
  try {
    nlohmann::json document = nlohmann::json::parse(text, [](int depth, auto, auto&) {
      if (depth > 8) throw InputError("its JSON is nested deeper than any rule is");
      return true;
    });
    if (document.is_object() && document["rules"].is_array()) return std::move(document["rules"]);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(
        fmt::format("its JSON is malformed:{:.200}", message.substr(message.find(']') + 1)));
  }
  throw InputError("it must be an object with a list named \"rules\"");
}

void read_json_rules(Settings& settings, Folder& folder, QueuePlan& plan) {
  const bool in_file = !settings.get_if_set(keys::kMappingRuleJson);
  const keys::TextKey& key = in_file ? keys::kMappingRuleJsonFile : keys::kMappingRuleJson;
  const auto value = settings.get_if_set(key);
  if (!value) {
    const size_t prefix = keys::kCapacityPrefix.size();
    return settings.warn(
        keys::kMappingRuleFormat,
        fmt::format(", but neither {} nor {} is set", keys::kMappingRuleJson.name.substr(prefix),
                    key.name.substr(prefix)));
  }
  nlohmann::json rules = nlohmann::json::array();
  try {
    rules = parse_rule_list(in_file ? folder.text(*value) : *value);
  } catch (const InputError& error) {
    settings.error(key, fmt::format(", but {}", error.what()));
  }
  for (size_t position = 0; position < rules.size(); ++position) {
    try {
      add_mapping(settings, key, JsonRule(rules[position]).parse(), plan);
    } catch (const InputError& error) {
      settings.error(key, fmt::format("; in rule {}, {}", position + 1, error.what()));
    }
  }
}

}  // namespace

void read_queue_mappings(Settings& settings, Folder& folder, QueuePlan& plan) {
  plan.admission.mappings_override = settings.get(keys::kMappingsOverride);
  if (settings.get(keys::kMappingRuleFormat) == "json") {
    read_json_rules(settings, folder, plan);
  } else {
    read_legacy_rules(settings, plan);
  }
}

}  // namespace heddle
