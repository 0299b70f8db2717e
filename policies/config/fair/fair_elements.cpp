#include "policies/config/fair/fair_elements.h"

#include <fmt/core.h>

#include "policies/config/fair/fair_resources.h"
#include "policies/config/files/nearest_name.h"
#include "policies/config/files/settings.h"
#include "policies/config/keys/fair_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::string_view current_element_name(std::string_view name) {
  if (name == "pool") return "queue";
  return name == keys::kFormerSchedulingPolicyElement ? keys::kSchedulingPolicyElement.name : name;
}

std::string element_complaint(const XmlElement& element, std::string_view text) {
  return fmt::format("<{}> is {}{}", element.name, in_quotes(trimmed(element.text)), text);
}

std::optional<Ordering> fair_policy_named(std::string_view name) {
  const std::string word = simple_class_name(name);
  if (word == "fair" || word == "fairsharepolicy") return Ordering::fair;
  if (word == "drf" || word == "dominantresourcefairnesspolicy") return Ordering::drf;
  if (word == "fifo" || word == "fifopolicy") return Ordering::fifo;
  return std::nullopt;
}

bool is_about_reservations(std::string_view name) {
  return lower_case(name).find("reservation") != std::string::npos;
}

}  // namespace

FairElements::FairElements(const std::vector<const XmlElement*>& owners, Findings& findings)
    : findings_(findings) {
  for (const XmlElement* owner : owners) add_children(*owner);
}

void FairElements::add_children(const XmlElement& owner) {
  for (const XmlElement& child : owner.children) {
    // An included file brings its own outermost element.
    if (child.name == "allocations") {
      add_children(child);
    } else {
      elements_.emplace(current_element_name(child.name), &child);
    }
  }
}

std::vector<const XmlElement*> FairElements::all(std::string_view name) {
  asked_.insert(name);
  std::vector<const XmlElement*> found;
  for (auto [entry, end] = elements_.equal_range(name); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

const XmlElement* FairElements::last(std::string_view name) {
  const std::vector<const XmlElement*> found = all(name);
  if (found.size() > 1) {
    findings_.warn(found.back()->place,
                   fmt::format("<{}> is also set at line {}; this later one wins", name,
                               found.front()->place.line));
  }
  return found.empty() ? nullptr : found.back();
}

std::optional<int64_t> FairElements::count(std::string_view name) {
  const XmlElement* element = last(name);
  if (element == nullptr) return std::nullopt;
  const auto number = parse_integer(element->text);
  if (!number) error(name, ", which is not a whole number");
  if (!number || *number >= 0) return number;
  warn(name, ", and counts as 0, as in YARN; remove the element to have its default");
  return 0;
}

std::optional<Fraction> FairElements::get_if_set(const keys::DecimalKey& key) {
  const XmlElement* element = last(key);
  if (element == nullptr) return std::nullopt;
  const auto number = parse_decimal(element->text);
  if (!number) error(key, ", which is not a number such as 0.5 or 20");
  return number;
}

std::optional<bool> FairElements::get_if_set(const keys::FlagKey& key) {
  const XmlElement* element = last(key);
  if (element == nullptr) return std::nullopt;
  const std::string word = lower_case(trimmed(element->text));
  if (word != "true" && word != "false") warn(key, ", and counts as false, as in YARN");
  return word == "true";
}

std::optional<Duration> FairElements::get_if_set(const keys::DurationKey& key) {
  const auto number = count(key);
  if (!number) return std::nullopt;
  return key.unit * std::min<int64_t>(*number, INT32_MAX);
}

std::optional<Ordering> FairElements::policy(const keys::TextKey& key) {
  if (const XmlElement* element = last(key)) {
    if (const auto ordering = fair_policy_named(trimmed(element->text))) return ordering;
    error(key, ", and must be fair, drf or fifo");
  }
  return fair_policy_named(key.by_default);
}

std::optional<PortionVector> FairElements::resources(std::string_view name,
                                                     const ResourceTypes& types,
                                                     const Portion& unnamed) {
  const XmlElement* element = last(name);
  if (element == nullptr) return std::nullopt;
  try {
    return parse_fair_resources(element->text, types, unnamed);
  } catch (const InputError& fault) {
    error(name, fmt::format(": {}", fault.what()));
    return std::nullopt;
  }
}

void FairElements::error(std::string_view name, std::string_view text) {
  const XmlElement& element = *last(name);
  findings_.error(element.place, element_complaint(element, text));
}

void FairElements::warn(std::string_view name, std::string_view text) {
  const XmlElement& element = *last(name);
  findings_.warn(element.place, element_complaint(element, text));
}

void FairElements::warn_of_the_rest(std::string_view where) {
  const std::vector<std::string_view> known(asked_.begin(), asked_.end());
  for (const auto& [name, element] : elements_) {
    if (asked_.contains(name) || !findings_.takes_more_warnings()) continue;
    std::string text = fmt::format("<{}> has no effect {}", element->name, where);
    if (name.ends_with("Maps") || name.ends_with("Reduces")) {
      text += ": it is for MapReduce 1";
    } else if (is_about_reservations(name)) {
      text += ": there is no reservation system";
    } else if (name == keys::kMaxMasterShareElement.name ||
               name == keys::kMaxChildResourcesElement.name) {
      text +=
          name == keys::kMaxMasterShareElement.name ? ": it is for leaves" : ": it is for parents";
    } else if (const auto nearest = nearest_name(name, known, 6)) {
      text += fmt::format("; did you mean <{}>?", *nearest);
    }
    findings_.warn(element->place, text);
  }
}

}  // namespace heddle
