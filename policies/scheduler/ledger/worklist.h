#pragma once

#include <utility>
#include <vector>

namespace heddle::engine {

// Items to look at again, each listed at most once. `Listed` is the item's flag that says it is in
// this list.
template <class Item, bool Item::* Listed>
class Worklist {
 public:
  bool empty() const { return items_.empty(); }

  void add(Item& item) {
    if (!std::exchange(item.*Listed, true)) items_.push_back(&item);
  }
  void remove(Item& item) {
    if (std::exchange(item.*Listed, false)) std::erase(items_, &item);
  }
  // Null when empty.
  Item* pop() {
    if (items_.empty()) return nullptr;
    Item* item = items_.back();
    items_.pop_back();
    item->*Listed = false;
    return item;
  }
  void clear() {
    while (pop() != nullptr) {
    }
  }

 private:
  std::vector<Item*> items_;
};

}  // namespace heddle::engine
