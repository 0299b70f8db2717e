#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policies/model/input_error.h"

namespace heddle {

class InvalidBlacklist : public InputError {
 public:
  using InputError::InputError;
};

// The hosts and racks on which a master wants no containers.
class Blacklist {
 public:
  static constexpr size_t kMostNames = 100'000;

  // Throws InvalidBlacklist for a name that would rule out every node.
  static void check_addition(std::string_view name);
  // Throws InputError if that many more names would be too many.
  void require_room_for(size_t additions) const;
  void add(std::string_view name) { changed_ |= names_.emplace(name).second; }
  void remove(std::string_view name) { changed_ |= names_.erase(std::string(name)) != 0; }

  // Since the last take_names().
  bool has_changes() const { return changed_; }
  std::vector<std::string> take_names();

 private:
  std::set<std::string> names_;
  bool changed_ = false;
};

}  // namespace heddle
