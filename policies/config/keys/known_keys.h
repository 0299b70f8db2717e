#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "policies/config/keys/key.h"

// The catalog of every declared key, for `heddle check`, "did you mean" and the reference.
namespace heddle::keys {

struct KnownKey {
  enum class Use { honoured, refused, ignored };
  // The last two come from a queue's key that is `per_label` or `has_global`.
  enum class Origin { declared, label, global };

  std::string pattern;  // "*" stands for any text.
  Use use = Use::honoured;
  // Why it is refused or ignored; for one that is honoured, its `if_unused`.
  std::string_view note;
  std::string_view harmless;

  // The rest is for a key that is honoured.
  std::variant<const FlagKey*, const IntegerKey*, const DecimalKey*, const DurationKey*,
               const TextKey*, const ListKey*>
      declaration;
  const Section* section = nullptr;
  Origin origin = Origin::declared;
  Form form = Form::any;
  Range range;
  PerManager per_manager = PerManager::no;
};

// Those that are honoured come first, in the order of their declarations.
std::span<const KnownKey> known_keys(Scope scope = Scope::site);
// The first that matches; null if none does.
const KnownKey* find_known_key(std::string_view key, Scope scope = Scope::site);
bool matches_key_pattern(std::string_view pattern, std::string_view key);
// Whether `part` begins a queue's key of several parts, and so is not the name of a child queue.
bool starts_queue_key(std::string_view part);

}  // namespace heddle::keys
