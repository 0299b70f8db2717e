#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "policies/model/fraction.h"
#include "policies/model/setting_text.h"
#include "policies/model/time.h"

// How a configuration key is declared. The declarations are in this folder's *_keys.h files, and
// the build lists them for the catalog, so a new one needs no other entry.
namespace heddle::keys {

using namespace std::chrono_literals;

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();
inline constexpr double kHourMs = 3'600'000;
inline constexpr double kDayMs = 24 * kHourMs;

// YARN loads some values that are out of range. Heddle then takes the nearer end, with a warning.
enum class Clamp { neither, low, high, both };

// The values that a number may have. A time's are counted in the key's unit.
struct Range {
  double least = -kUnbounded;
  double above = -kUnbounded;
  double most = kUnbounded;
  bool or_minus_one = false;
  Clamp clamp = Clamp::neither;
  // If present, a number below 1 counts as this text, with a warning. Empty text is the default.
  std::optional<std::string_view> below_one;

  constexpr bool contains(double number) const {
    return (number >= least && number > above && number <= most) || (or_minus_one && number == -1);
  }
};

// What a text or a list holds, where `heddle check` can look for mistakes in it.
enum class Form {
  any,
  host,
  address,         // HOST:PORT
  address_blocks,  // CIDR
  amount,          // Of the resource type that the key names.
  names,           // None has a space.
  phrases,         // Names that may have a space.
  accounts,
  folders,
  unexpanded,  // It may keep a ${variable} for someone else to expand.
};

// The least that a file must say to replace a list's default with no entries.
enum class EmptyList { impossible, comma, space, empty_value };

// Whether each manager of an HA cluster has its own value, as KEY.ID.
enum class PerManager { no, optional, required };

template <class Value>
struct NamedKey;

template <class Value>
struct Key {
  static constexpr bool kIsList = std::is_same_v<Value, std::vector<std::string>>;
  static constexpr bool kIsText = std::is_same_v<Value, std::string>;
  static constexpr bool kIsDecimal = std::is_same_v<Value, Fraction>;
  using Literal = std::conditional_t<kIsList || kIsText, std::string_view,
                                     std::conditional_t<kIsDecimal, double, Value>>;

  std::string_view name;  // "*" stands for any text, such as a user's name.
  Literal by_default{};
  // The default in words, where it is no single value. Its reader then calls get_if_set().
  std::string_view default_text;
  Duration unit = 1ms;  // Of a time with no suffix.
  Range range;
  std::string_view words;  // If any, between spaces: the value is one of them, in lower case.
  Form form = Form::any;
  uint16_t port = 0;  // Of an address that gives none.
  EmptyList empty_list = EmptyList::impossible;
  PerManager per_manager = PerManager::no;
  bool per_label = false;   // A queue's key that can also be set for one label's nodes.
  bool has_global = false;  // A queue's key that can also be set for every queue at once.
  // For a key that only some configurations use: what to tell those that set it in vain.
  std::string_view if_unused;
  std::string_view meaning;  // In Markdown, for the reference.

  // A key stands for its name in messages.
  constexpr operator std::string_view() const { return name; }
  constexpr const Key& declaration() const { return *this; }

  Value default_value() const {
    if constexpr (kIsList) {
      return split_list(by_default);
    } else if constexpr (kIsDecimal) {
      return {static_cast<int64_t>(by_default * Fraction::kOne + (by_default < 0 ? -0.5 : 0.5))};
    } else {
      return Value(by_default);
    }
  }
  // With `text` in place of the star.
  NamedKey<Value> with(std::string_view text) const {
    return {*this, std::string(name).replace(name.find('*'), 1, text)};
  }
  constexpr Key without_range() const {
    Key copy = *this;
    copy.range = {};
    return copy;
  }
};

// One of the keys that a declaration covers, such as one user's or one queue's.
template <class Value>
struct NamedKey {
  const Key<Value>* declared;
  std::string name;

  NamedKey(const Key<Value>& key) : NamedKey(key, std::string(key.name)) {}
  NamedKey(const Key<Value>& key, std::string full_name)
      : declared(&key), name(std::move(full_name)) {}

  operator std::string_view() const { return name; }
  const Key<Value>& declaration() const { return *declared; }
};

using FlagKey = Key<bool>;
using IntegerKey = Key<int64_t>;
using DecimalKey = Key<Fraction>;
using DurationKey = Key<Duration>;
using TextKey = Key<std::string>;
using ListKey = Key<std::vector<std::string>>;

// Where a key is written.
enum class Scope {
  site,             // In any of the property files.
  queue,            // There too, after yarn.scheduler.capacity.QUEUE.
  node_sizes,       // In dynamic-resources.xml.
  allocation_file,  // As an element of the FairScheduler's file.
  executor_file,    // In container-executor.cfg.
};

// Heads the declarations that follow it, which make one table of the reference.
struct Section {
  std::string_view name;    // In the page's marker: <!-- keys: NAME -->
  std::string_view prefix;  // The table leaves this out of the keys that begin with it.
  Scope scope = Scope::site;
  std::string_view if_unused;  // For each key that has none of its own.
};

}  // namespace heddle::keys
