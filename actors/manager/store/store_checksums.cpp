#include "actors/manager/store/store_checksums.h"

#include <absl/strings/escaping.h>
#include <capnp/endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_format.h"
#include "actors/manager/store/store_keys.h"
#include "actors/runtime/crc32.h"
#include "messages/message.h"
#include "messages/store/store.capnp.h"

namespace heddle {
namespace {

// Eight bytes, so that a record with its trailer is still word-aligned, as Cap'n Proto needs.
struct RecordTrailer {
  capnp::_::WireValue<uint32_t> size;
  capnp::_::WireValue<uint32_t> checksum;
};

using ChecksumsByKey = std::map<std::string, uint64_t, std::less<>>;

std::string_view text_of(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A record's contribution to the seal: its checksum plus 2^32, so that the sum also reflects the
// number of records.
uint64_t summand_of(std::string_view stored) {
  RecordTrailer trailer{};
  std::memcpy(&trailer, stored.data() + stored.size() - sizeof(trailer), sizeof(trailer));
  return (uint64_t{1} << 32) + trailer.checksum.get();
}

// "container/APP/7/" is in the group "container/APP/". Actors read whole groups.
std::string_view group_of_key(std::string_view key) {
  const size_t second_slash = key.find('/', key.find('/') + 1);
  return second_slash == std::string_view::npos ? key : key.substr(0, second_slash + 1);
}

auto keys_under(ChecksumsByKey& checksums, std::string_view prefix) {
  const auto first = checksums.lower_bound(prefix);
  return std::ranges::subrange(first, std::find_if(first, checksums.end(), [&](const auto& entry) {
                                 return !entry.first.starts_with(prefix);
                               }));
}

StoredEntry stored_form(std::string_view key, std::string_view value) {
  return {std::string(key), with_checksum(key, value)};
}

StoredEntry seal_for(uint64_t sum) {
  const Message seal = Message::make<wire::StoreSeal>([&](auto out) { out.setSum(sum); });
  return stored_form(store_keys::kSeal, text_of(seal.bytes()));
}

bool has_checksums(uint32_t format) {
  return format >= kFirstFormatWithChecksums && format <= current_store_format();
}

class ChecksummedStore final : public DurableStore {
 public:
  explicit ChecksummedStore(std::shared_ptr<DurableStore> raw) : raw_(std::move(raw)) {}

  std::string name() const override { return raw_->name(); }
  uint32_t format() const override { return raw_->format(); }
  bool is_new() const override { return raw_->is_new(); }

  void scan(const std::function<void(const StoredEntry&)>& visit) override {
    if (!has_checksums(format())) return scan_unchecked(visit);
    summed_ = false;
    group_sums_.clear();
    sum_ = 0;
    std::optional<uint64_t> sealed_sum;
    raw_->scan([&](StoredEntry entry) {
      const uint64_t summand = verify_and_strip(entry);
      if (entry.key == store_keys::kSeal) {
        sealed_sum = entry.record<wire::StoreSeal>().as<wire::StoreSeal>().getSum();
        return;
      }
      add_to_sums(entry.key, summand);
      visit(entry);
    });
    if (!sealed_sum && !is_new()) throw damaged_store(name(), "its seal is missing");
    if (sealed_sum.value_or(0) != sum_) {
      throw damaged_store(name(), "a record is missing, added or out of date");
    }
    summed_ = true;
  }

  std::vector<StoredEntry> read(std::string_view prefix) override {
    if (!has_checksums(format())) return raw_->read(prefix);
    return read_checked(prefix, [](const std::string&, uint64_t) {});
  }

  void commit(std::span<const StoreChange> changes) override {
    if (!has_checksums(format())) return raw_->commit(changes);
    ChecksumsByKey before;
    for (const StoreChange& change : changes) {
      read_checked(change.key,
                   [&](const std::string& key, uint64_t summand) { before[key] = summand; });
    }
    ChecksumsByKey after = before;
    std::deque<StoredEntry> puts;  // The changes point into them.
    std::vector<StoreChange> raw_changes;
    for (const auto& [key, value] : changes) {
      raw_changes.push_back({key});
      if (value) {
        raw_changes.back().value = puts.emplace_back(stored_form(key, text_of(*value))).bytes();
        after[key] = summand_of(puts.back().value);
      } else {
        const auto erased = keys_under(after, key);
        after.erase(erased.begin(), erased.end());
      }
    }
    uint64_t sum = sum_;
    for (const auto& [key, summand] : before) sum -= summand;
    for (const auto& [key, summand] : after) sum += summand;
    const StoredEntry seal = seal_for(sum);
    raw_changes.push_back({seal.key, seal.bytes()});
    raw_->commit(raw_changes);
    for (const auto& [key, summand] : after) add_to_sums(key, summand);
    for (const auto& [key, summand] : before) add_to_sums(key, -summand);
  }

  void replace(const StoreContents& contents) override {
    summed_ = false;
    if (!has_checksums(contents.format)) return raw_->replace(contents);
    StoreContents stored{.format = contents.format};
    uint64_t sum = 0;
    for (const StoredEntry& entry : contents.entries) {
      sum += summand_of(stored.entries.emplace_back(stored_form(entry.key, entry.value)).value);
    }
    stored.entries.push_back(seal_for(sum));
    raw_->replace(stored);
  }

 private:
  void scan_unchecked(const std::function<void(const StoredEntry&)>& visit) {
    raw_->scan([&](const StoredEntry& entry) {
      if (entry.key == store_keys::kSeal && format() < kFirstFormatWithChecksums) {
        throw damaged_store(name(), "the number of its format has changed");
      }
      visit(entry);
    });
  }

  template <class Visit>
  std::vector<StoredEntry> read_checked(std::string_view prefix, const Visit& visit) {
    if (!summed_) scan([](const StoredEntry&) {});
    std::vector<StoredEntry> entries = raw_->read(prefix);
    std::erase_if(entries, [](const StoredEntry& entry) { return entry.key == store_keys::kSeal; });
    uint64_t difference = 0;
    for (StoredEntry& entry : entries) {
      const uint64_t summand = verify_and_strip(entry);
      difference += summand;
      visit(entry.key, summand);
    }
    if (group_of_key(prefix) != prefix) return entries;
    for (const auto& [group, sum] : keys_under(group_sums_, prefix)) difference -= sum;
    if (difference == 0) return entries;
    throw damaged_store(name(),
                        fmt::format("a record under {} is missing, added or out of date", prefix));
  }

  // Verifies and removes the entry's checksum, and returns its contribution to the seal.
  uint64_t verify_and_strip(StoredEntry& entry) const {
    const auto value = without_checksum(entry.key, entry.value);
    if (!value) {
      // Escape and shorten the key, which may itself be what is damaged.
      throw damaged_store(name(), fmt::format("the record {} does not match its checksum",
                                              absl::CHexEscape(entry.key.substr(0, 100))));
    }
    const uint64_t summand = summand_of(entry.value);
    entry.value.resize(value->size());
    return summand;
  }

  void add_to_sums(std::string_view key, uint64_t summand) {
    sum_ += summand;
    const auto group = group_sums_.try_emplace(std::string(group_of_key(key))).first;
    group->second += summand;
    if (group->second == 0) group_sums_.erase(group);
  }

  const std::shared_ptr<DurableStore> raw_;
  // By group rather than by record, so that a job's tasks cost no memory here.
  ChecksumsByKey group_sums_;
  uint64_t sum_ = 0;
  bool summed_ = false;
};

}  // namespace

std::string with_checksum(std::string_view key, std::string_view value) {
  RecordTrailer trailer{};
  trailer.size.set(value.size());
  trailer.checksum.set(crc32_of(value, crc32_of(key)));
  std::string stored;
  stored.reserve(value.size() + sizeof(trailer));
  return std::move(
      stored.append(value).append(reinterpret_cast<const char*>(&trailer), sizeof(trailer)));
}

std::optional<std::string_view> without_checksum(std::string_view key, std::string_view stored) {
  RecordTrailer trailer{};
  if (stored.size() < sizeof(trailer)) return std::nullopt;
  const std::string_view value = stored.substr(0, stored.size() - sizeof(trailer));
  std::memcpy(&trailer, stored.data() + value.size(), sizeof(trailer));
  if (trailer.size.get() != value.size()) return std::nullopt;
  if (trailer.checksum.get() != crc32_of(value, crc32_of(key))) return std::nullopt;
  return value;
}

std::unique_ptr<DurableStore> with_checksums(std::shared_ptr<DurableStore> raw) {
  return std::make_unique<ChecksummedStore>(std::move(raw));
}

}  // namespace heddle
