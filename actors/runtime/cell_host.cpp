#include "actors/runtime/cell_host.h"

#include <algorithm>
#include <mutex>

namespace heddle {

CellHost::CellHost() {
  entries_[kFaultPort].port = std::make_shared<const Port>(
      [this](const Address& /*from*/, const Message& fault) { spread(fault); });
}

bool CellHost::spawn(const Address& address, ActorFactory factory, OnCrash on_crash) {
  std::shared_ptr<Cell> cell;
  {
    const std::unique_lock lock(mutex_);
    if (closed_ || entries_.contains(address)) return false;
    cell = make_cell(address, std::move(factory), on_crash);
    entries_[address].cell = cell;
    if (!standing_faults_.empty()) {
      for (const Message& fault : standing_faults_.remaining_for(address, now())) {
        count_mail(*cell, 1);
        cell->enqueue({Delivery::Kind::mail, 0, kFaultPort, fault});
      }
    }
  }
  cell->enqueue({});
  return true;
}

bool CellHost::post(const Address& from, const Address& to, Message message) {
  Entry entry;
  {
    const std::shared_lock lock(mutex_);
    const auto found = entries_.find(to);
    if (found == entries_.end()) return false;
    entry = found->second;
    // Under the lock, so that remove() settles every count.
    if (entry.cell) count_mail(*entry.cell, 1);
  }
  if (entry.cell) {
    entry.cell->enqueue({Delivery::Kind::mail, 0, from, std::move(message)});
  } else {
    (*entry.port)(from, message);
  }
  return true;
}

void CellHost::spread(const Message& message) {
  const auto fault = message.as<wire::Fault>();
  if (!faults_enabled()) return;
  if (fault.getKind() == wire::FaultKind::KILL) return kill();
  const auto target = actors_struck_by(fault);
  if (!target) return;
  std::vector<Address> struck;
  {
    const std::unique_lock lock(mutex_);
    standing_faults_.expire(now());
    if (fault.getKind() != wire::FaultKind::CRASH) standing_faults_.take(message, now());
    for (const auto& [address, entry] : entries_) {
      if (entry.cell && is_target(*target, address)) struck.push_back(address);
    }
  }
  std::sort(struck.begin(), struck.end());
  for (const Address& actor : struck) post(kFaultPort, actor, message);
}

std::vector<Address> CellHost::all_of(ActorKind kind) const {
  std::vector<Address> addresses;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [address, entry] : entries_) {
      if (address.kind() == kind) addresses.push_back(address);
    }
  }
  std::sort(addresses.begin(), addresses.end());
  return addresses;
}

void CellHost::open_port(const Address& address, Port port) {
  Entry entry{nullptr, std::make_shared<const Port>(std::move(port))};
  const std::unique_lock lock(mutex_);
  // Swapped, so that the old port is destroyed outside the lock.
  if (!closed_) std::swap(entries_[address], entry);
}

void CellHost::close_port(const Address& address) {
  decltype(entries_)::node_type closed;
  const std::unique_lock lock(mutex_);
  closed = entries_.extract(address);
}

int64_t CellHost::mailbox_depth(ActorKind kind) const {
  return depths_[static_cast<size_t>(kind)].load(std::memory_order_relaxed);
}

bool CellHost::exists(const Address& address) const {
  const std::shared_lock lock(mutex_);
  return entries_.contains(address);
}

void CellHost::count_mail(Cell& cell, int64_t change) {
  cell.unhandled_mail_.fetch_add(change, std::memory_order_relaxed);
  depths_[static_cast<size_t>(cell.self().kind())].fetch_add(change, std::memory_order_relaxed);
}

void CellHost::remove(Cell& cell) {
  const std::unique_lock lock(mutex_);
  count_mail(cell, -cell.unhandled_mail_);
  entries_.erase(cell.self());
}

bool CellHost::remove_if_idle(Cell& cell) {
  const std::unique_lock lock(mutex_);
  if (cell.unhandled_mail_ != 0) return false;
  entries_.erase(cell.self());
  return true;
}

std::vector<std::shared_ptr<Cell>> CellHost::close() {
  decltype(entries_) entries;
  {
    const std::unique_lock lock(mutex_);
    closed_ = true;
    entries.swap(entries_);
  }
  std::vector<std::shared_ptr<Cell>> cells;
  for (auto& [address, entry] : entries) {
    if (entry.cell) cells.push_back(std::move(entry.cell));
  }
  std::ranges::sort(cells, [](const auto& a, const auto& b) { return a->self() < b->self(); });
  return cells;
}

}  // namespace heddle
