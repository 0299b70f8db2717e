#pragma once

#include <algorithm>
#include <compare>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <string_view>
#include <vector>

#include "messages/public/client.capnp.h"

// Filtering, sorting and paging, for any list.
namespace heddle {

inline constexpr size_t kMostSearchWords = 16;

struct SortValue {
  int64_t number = 0;
  std::string_view text;

  auto operator<=>(const SortValue&) const = default;
};

bool has_state(wire::Selection::Reader selection, uint16_t state);
// Whether each of the selection's words is in one of the texts, whatever its case there.
bool has_words(wire::Selection::Reader selection, std::initializer_list<std::string_view> texts);

// Whether it lets everything through, in the natural order.
bool is_plain(wire::Selection::Reader selection);

// The page of such a selection, without a look at the items outside it.
template <class Items>
auto plain_page(wire::Selection::Reader selection, const Items& items) {
  const size_t total = std::ranges::size(items);
  const size_t skipped = std::min<size_t>(selection.getOffset(), total);
  const size_t count = std::min<size_t>(selection.getLimit(), total - skipped);
  std::vector<std::ranges::range_value_t<Items>> page;
  page.reserve(count);
  const auto copy_from = [&](auto first) {
    std::ranges::advance(first, static_cast<ptrdiff_t>(skipped));
    std::ranges::copy_n(first, static_cast<ptrdiff_t>(count), std::back_inserter(page));
  };
  if (selection.getDescending()) {
    copy_from(std::make_reverse_iterator(items.end()));
  } else {
    copy_from(items.begin());
  }
  return page;
}

// The positions in `values` of the page's items, in order. Equal values go by position.
std::vector<size_t> page_positions(wire::Selection::Reader selection,
                                   const std::vector<SortValue>& values);

template <class Item>
class Selected {
 public:
  void add(Item item, SortValue value) {
    items_.push_back(item);
    values_.push_back(value);
  }
  size_t total() const { return items_.size(); }

  std::vector<Item> page(wire::Selection::Reader selection) const {
    std::vector<Item> shown;
    for (const size_t position : page_positions(selection, values_)) {
      shown.push_back(items_[position]);
    }
    return shown;
  }

 private:
  std::vector<Item> items_;
  std::vector<SortValue> values_;
};

// 0 if the type is not in the list.
int64_t amount_in(capnp::List<wire::Amount>::Reader amounts, std::string_view type);
// The part of a node's capacity that is guaranteed, opportunistic or measured.
double share_of(wire::NodeReport::Reader node, wire::SortKey figure, std::string_view type);

}  // namespace heddle
