#include "actors/manager/store/store_restore.h"

#include <algorithm>
#include <chrono>

#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_keys.h"
#include "messages/message.h"
#include "messages/store/records.capnp.h"

namespace heddle {
namespace {

// An upper bound on the epochs used since the copy was saved. It grows with time, so that a second
// restore of one copy does not repeat the first one's epochs.
uint64_t epochs_assumed_lost(wire::ClusterRecord::Reader saved) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::milliseconds(saved.getTimestamp());
  return 1000 + std::max<int64_t>(age / std::chrono::minutes(1), 0);
}

// Null if it has none.
Message cluster_record_in(const StoreContents& contents) {
  const auto entry = std::ranges::find(contents.entries, store_keys::kCluster, &StoredEntry::key);
  return entry == contents.entries.end() ? Message() : entry->record<wire::ClusterRecord>();
}

std::optional<uint64_t> epoch_of_cluster(const StoreContents& contents, uint64_t cluster_id) {
  const Message record = cluster_record_in(contents);
  if (!record || record.as<wire::ClusterRecord>().getId() != cluster_id) return std::nullopt;
  return record.as<wire::ClusterRecord>().getEpoch();
}

}  // namespace

bool is_ahead_of(const StoreContents& one, const StoreContents& other) {
  const Message ones = cluster_record_in(one);
  const Message others = cluster_record_in(other);
  if (!ones || !others) return false;
  const auto later = ones.as<wire::ClusterRecord>();
  const auto earlier = others.as<wire::ClusterRecord>();
  // A higher epoch is not enough, as a restore raises it even if no manager then leads. So `one`
  // must also have a start timestamp that `other` has never seen.
  for (const uint64_t timestamp : earlier.getEarlierTimestamps()) {
    if (timestamp == later.getTimestamp()) return false;
  }
  return later.getId() == earlier.getId() && later.getEpoch() > earlier.getEpoch() &&
         later.getTimestamp() != earlier.getTimestamp();
}

StoreContents fit_to_restore(StoreContents copy, const std::optional<StoreContents>& replaced) {
  const auto entry = std::ranges::find(copy.entries, store_keys::kCluster, &StoredEntry::key);
  if (entry == copy.entries.end()) return copy;
  const Message saved = entry->record<wire::ClusterRecord>();
  const auto cluster = saved.as<wire::ClusterRecord>();
  const auto latest = replaced ? epoch_of_cluster(*replaced, cluster.getId()) : std::nullopt;

  capnp::MallocMessageBuilder builder;
  builder.setRoot(cluster);
  auto moved = builder.getRoot<wire::ClusterRecord>();
  moved.setEpoch(std::max(cluster.getEpoch(),
                          latest.value_or(cluster.getEpoch() + epochs_assumed_lost(cluster))));
  const Message record = Message::copy_of(moved.asReader());
  entry->value.assign(record.bytes().begin(), record.bytes().end());
  return copy;
}

}  // namespace heddle
