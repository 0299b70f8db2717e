#pragma once

#include <functional>

#include "actors/manager/store/store_client.h"
#include "policies/config/site/host_names.h"
#include "policies/model/resource_types.h"

namespace heddle {

// What a node says of itself when it registers.
struct NodeIdentity {
  uint64_t instance = 0;  // A new value means that all the node's containers are gone.
  NamedResources capacity;
  std::string label;
  bool stock = false;
  std::string http_address;
  std::string version;

  bool operator==(const NodeIdentity&) const = default;
};

// What the manager has found out about a node's host.
struct NodeLocation {
  HostAddresses addresses;
  std::string script_rack;

  bool operator==(const NodeLocation&) const = default;
};

// A node's stored record: whether it belongs to the cluster, and in which generation.
class NodeMembership {
 public:
  using OnChange = std::function<void(bool new_generation)>;

  NodeMembership(Context& context, Alarm& alarm, OnChange on_change)
      : context_(context), store_(context, alarm), on_change_(std::move(on_change)) {}

  void load();
  void take(wire::StoreReply::Reader reply);
  void tick() { store_.tick(); }

  bool loaded() const { return loaded_; }
  bool stored() const { return loaded_ && store_.idle(); }
  bool known() const { return known_; }
  bool member() const { return known_ && !record_.left_at; }
  uint64_t generation() const { return record_.generation; }
  const NodeIdentity& identity() const { return record_.identity; }
  std::optional<Time> left_at() const { return record_.left_at; }
  bool shut_down() const { return record_.shut_down; }
  const NodeLocation& location() const { return location_; }

  void join(NodeIdentity identity);
  // Records a node that is connected but may not join yet, because it is drained.
  void stand_by(NodeIdentity identity);
  void relabel(std::string label);
  void locate(NodeLocation location);
  enum class Parting { lost_or_dismissed, shut_down };
  void leave(Parting parting);
  void erase();

 private:
  struct Record {
    NodeIdentity identity;
    uint64_t generation = 0;
    std::optional<Time> left_at;
    bool shut_down = false;

    bool operator==(const Record&) const = default;
  };

  std::string key() const;
  void set(Record next);
  void changed(bool new_generation);
  void write();

  Context& context_;
  StoreClient store_;
  OnChange on_change_;
  bool loaded_ = false;
  bool known_ = false;
  Record record_;
  NodeLocation location_;
  // A departure must reach the store before a rejoin replaces it, since applications rerun the
  // node's tasks on the strength of it. A write is put off until then.
  bool writing_departure_ = false;
  bool write_owed_ = false;
};

}  // namespace heddle
