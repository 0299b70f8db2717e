#include "actors/manager/node/node_membership.h"

#include "actors/manager/store/store_keys.h"
#include "actors/runtime/wire_values.h"

namespace heddle {

std::string NodeMembership::key() const {
  return store_keys::key(store_keys::kNodes, context_.self().name());
}

void NodeMembership::load() { store_.send({.reads = {key()}}); }

void NodeMembership::take(wire::StoreReply::Reader reply) {
  if (!store_.take(reply)) return;
  writing_departure_ = false;
  if (std::exchange(write_owed_, false)) write();
  if (std::exchange(loaded_, true)) return;
  for (const auto entry : reply.getEntries()) {
    const Message message = record_in<wire::NodeRecord>(entry);
    const auto in = message.as<wire::NodeRecord>();
    record_ = {.known = true,
               .identity = {in.getInstance(), from_wire(in.getCapacity()), in.getLabel(),
                            in.getStock(), in.getHttpAddress(), in.getVersion()},
               .generation = in.getGeneration(),
               .shut_down = in.getShutDown()};
    location_ = {from_wire(in.getAddresses()), in.getScriptRack()};
    if (in.getLostAt() != 0) record_.left_at = time_from_micros(in.getLostAt());
  }
}

void NodeMembership::take_registration(NodeIdentity identity, bool drained) {
  set(after_registration(record_, std::move(identity), drained, context_.now(),
                         [this] { return context_.random(); }));
}

void NodeMembership::relabel(std::string label) {
  Membership next = record_;
  next.identity.label = std::move(label);
  if (record_.known) set(std::move(next));
}

void NodeMembership::locate(NodeLocation location) {
  if (location_ == location) return;
  location_ = std::move(location);
  changed(false);
}

void NodeMembership::leave(Departure departure) {
  set({.known = true,
       .identity = record_.identity,
       .generation = context_.random(),
       .left_at = context_.now(),
       .shut_down = departure == Departure::shut_down});
}

void NodeMembership::erase() {
  record_ = {};
  store_.send({.erases = {key()}});
}

void NodeMembership::set(Membership next) {
  if (record_ == next) return;
  const bool new_generation = !record_.known || record_.generation != next.generation;
  record_ = std::move(next);
  changed(new_generation);
}

void NodeMembership::changed(bool new_generation) {
  if (record_.known) {
    write_owed_ = writing_departure_;
    if (!write_owed_) write();
  }
  on_change_(new_generation);
}

void NodeMembership::write() {
  writing_departure_ = record_.left_at.has_value();
  const auto record = Message::make<wire::NodeRecord>([this](wire::NodeRecord::Builder out) {
    const NodeIdentity& node = record_.identity;
    out.setInstance(node.instance);
    out.setGeneration(record_.generation);
    to_wire(node.capacity, out.initCapacity(node.capacity.size()));
    out.setLabel(node.label);
    out.setLostAt(to_micros(record_.left_at.value_or(Time{})));
    out.setStock(node.stock);
    out.setHttpAddress(node.http_address);
    out.setVersion(node.version);
    out.setShutDown(record_.shut_down);
    if (const HostAddresses& addresses = location_.addresses; !addresses.empty()) {
      to_wire(addresses, out.initAddresses(addresses.size()));
    }
    if (!location_.script_rack.empty()) out.setScriptRack(location_.script_rack);
  });
  store_.send({.puts = {{key(), record}}});
}

}  // namespace heddle
