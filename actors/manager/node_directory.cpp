#include "actors/manager/node_directory.h"

namespace heddle {

const NodeListing& NodeDirectory::list(std::string_view name, std::string_view rack,
                                       std::string_view http_address) {
  const std::lock_guard lock(mutex_);
  if (const auto known = numbers_.find(std::tuple(name, rack, http_address));
      known != numbers_.end()) {
    return (*this)[known->second];
  }
  const auto number = static_cast<uint32_t>(numbers_.size());
  std::vector<NodeListing>& page = pages_.at(page_of(number));
  if (page.empty()) page.resize(size_t{1} << page_of(number));
  NodeListing& added = page[place_of(number)];
  added = {number, Address(ActorKind::node, name), std::string(rack), std::string(http_address)};
  numbers_[{added.address.name(), added.rack, added.http_address}] = number;
  return added;
}

std::vector<uint32_t> NodeSet::members() const {
  std::vector<uint32_t> numbers;
  for (uint32_t number = 0; number < members_.size(); ++number) {
    if (members_[number]) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace heddle
