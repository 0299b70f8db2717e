#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "actors/runtime/address.h"

namespace heddle {

struct NodeListing {
  uint32_t number = 0;
  Address address;
  std::string rack;
  std::string http_address;
};

// Numbers the nodes, so that a message or a container's record need not spell one out. A listing
// never changes or moves, and a node whose rack or web address changes gets another. Any thread may
// use it.
class NodeDirectory {
 public:
  // Finds the listing, or adds it.
  const NodeListing& list(std::string_view name, std::string_view rack,
                          std::string_view http_address);
  // This takes no lock: whoever has been told a number is told after its listing was written.
  const NodeListing& operator[](uint32_t number) const {
    return pages_[page_of(number)][place_of(number)];
  }

 private:
  // Each page is twice as large as the one before.
  static size_t page_of(uint32_t number) { return std::bit_width(number + 1) - 1; }
  static size_t place_of(uint32_t number) { return number + 1 - std::bit_floor(number + 1); }

  std::array<std::vector<NodeListing>, 32> pages_;
  std::mutex mutex_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>, uint32_t>
      numbers_;
};

using SharedNodeDirectory = std::shared_ptr<NodeDirectory>;

// A set of the directory's numbers, at a bit for each.
class NodeSet {
 public:
  // False if it was there already.
  bool insert(uint32_t number) {
    if (number >= members_.size()) members_.resize(number + 1);
    if (members_[number]) return false;
    members_[number] = true;
    return true;
  }
  std::vector<uint32_t> members() const;
  bool empty() const { return members_.empty(); }

 private:
  std::vector<bool> members_;
};

}  // namespace heddle
