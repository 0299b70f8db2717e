#pragma once

#include <map>

#include "policies/config/files/xml_file.h"
#include "policies/config/keys/key.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// The settings inside one element of an allocation file, or inside several that declare the same
// thing. The last of a name wins. A bad value is reported, and then counts as unset.
class FairElements {
 public:
  FairElements(const std::vector<const XmlElement*>& owners, Findings& findings);

  const XmlElement* last(std::string_view name);
  std::vector<const XmlElement*> all(std::string_view name);
  std::optional<int64_t> get_if_set(const keys::IntegerKey& key) { return count(key); }
  std::optional<Fraction> get_if_set(const keys::DecimalKey& key);
  std::optional<bool> get_if_set(const keys::FlagKey& key);
  std::optional<Duration> get_if_set(const keys::DurationKey& key);
  auto get(const auto& key) { return get_if_set(key).value_or(key.default_value()); }
  // Absent if it is unset and has no default.
  std::optional<Ordering> policy(const keys::TextKey& key);
  std::optional<PortionVector> resources(std::string_view name, const ResourceTypes& types,
                                         const Portion& unnamed);

  // Both say: FILE:LINE: <NAME> is "TEXT", and then `text`, which begins with its punctuation.
  void error(std::string_view name, std::string_view text);
  void warn(std::string_view name, std::string_view text);
  // Warns of every element that no getter has read, so that none is silently ignored.
  void warn_of_the_rest(std::string_view where);

 private:
  void add_children(const XmlElement& owner);
  std::optional<int64_t> count(std::string_view name);

  Findings& findings_;
  std::multimap<std::string_view, const XmlElement*> elements_;
  std::set<std::string_view> asked_;
};

}  // namespace heddle
