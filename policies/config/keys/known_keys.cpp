#include "policies/config/keys/known_keys.h"

#include <algorithm>
#include <map>
#include <vector>

#include "policies/config/keys/declarations.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/unsupported_keys.h"

namespace heddle::keys {
namespace {

class Catalog {
 public:
  Catalog() {
    for_each_declaration(*this);
    add_unsupported(refused_keys(), KnownKey::Use::refused);
    add_unsupported(ignored_keys(), KnownKey::Use::ignored);
  }

  const std::vector<KnownKey>& of(Scope scope) const { return keys_.at(scope); }

  void operator()(const Section& section) { section_ = &section; }

  template <class Value>
  void operator()(const Key<Value>& key) {
    KnownKey known{.pattern = std::string(key.name),
                   .note = key.if_unused.empty() ? section_->if_unused : key.if_unused,
                   .declaration = &key,
                   .section = section_,
                   .form = key.form,
                   .range = key.range,
                   .per_manager = key.per_manager};
    keys_[section_->scope].push_back(known);
    if (key.per_label) {
      known.pattern = of_label("*", key).name;
      known.origin = KnownKey::Origin::label;
      keys_[Scope::queue].push_back(known);
    }
    if (key.has_global) {
      known.pattern = of_every_queue(key).name;
      known.origin = KnownKey::Origin::global;
      if (known.note != kForFlexibleParents) known.note = kForCapacity;
      keys_[Scope::site].push_back(known);
    }
  }

 private:
  void add_unsupported(std::span<const UnsupportedKey> table, KnownKey::Use use) {
    for (const UnsupportedKey& key : table)
      keys_[key.scope].push_back({std::string(key.name), use, key.because, key.harmless});
  }

  std::map<Scope, std::vector<KnownKey>> keys_;
  const Section* section_ = nullptr;
};

}  // namespace

std::span<const KnownKey> known_keys(Scope scope) {
  static const Catalog catalog;
  return catalog.of(scope);
}

const KnownKey* find_known_key(std::string_view key, Scope scope) {
  for (const KnownKey& known : known_keys(scope)) {
    if (matches_key_pattern(known.pattern, key)) return &known;
  }
  return nullptr;
}

bool matches_key_pattern(std::string_view pattern, std::string_view key) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == key;
  if (!key.starts_with(pattern.substr(0, star))) return false;
  for (size_t rest = star; rest <= key.size(); ++rest) {
    if (matches_key_pattern(pattern.substr(star + 1), key.substr(rest))) return true;
  }
  return false;
}

bool starts_queue_key(std::string_view part) {
  return std::ranges::any_of(known_keys(Scope::queue), [part](const KnownKey& known) {
    return known.pattern.starts_with(part) && known.pattern[part.size()] == '.';
  });
}

}  // namespace heddle::keys
