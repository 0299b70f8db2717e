#include "actors/runtime/cell.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "policies/config/keys/daemon_keys.h"
#include "policies/model/prefetch.h"

namespace heddle {
namespace {

// So that an actor that crashes as it starts does not spin.
constexpr Duration kLeastTimeBetweenStarts = std::chrono::milliseconds(200);

}  // namespace

Cell::Cell(CellHost& host, Address address, ActorFactory factory, OnCrash on_crash)
    : host_(host),
      address_(std::move(address)),
      factory_(std::move(factory)),
      on_crash_(on_crash) {}

void Cell::handle(const Delivery& delivery) {
  if (stopped_) return;
  if (!faults_.empty()) faults_.expire(now());
  const bool mail = delivery.kind == Delivery::Kind::mail;
  if (mail && delivery.message.type() == kType<wire::Fault>) {
    host_.count_mail(*this, -1);
    take_fault(*delivery.from, delivery.message);
    resume();
  } else if (mail && !(faults_.empty() && late_.empty())) {
    sort_mail(delivery);
  } else {
    accept(delivery);
  }
  if (!late_.empty()) {
    for (const Delivery& due : late_.take_due(now())) accept(due);
  }
  if (stopping_) {
    stopped_ = true;
    clear();
    host_.remove(*this);
  } else if (stopping_if_idle_ && host_.remove_if_idle(*this)) {
    stopped_ = true;
    clear();
  }
}

void Cell::clear() {
  actor_.reset();
  factory_ = nullptr;
  held_.clear();
  late_ = {};
}

void Cell::take_fault(const Address& from, const Message& message) {
  if (from.kind() == ActorKind::link) return take_fault_from_link(message);
  const auto fault = message.as<wire::Fault>();
  const auto target = actors_struck_by(fault);
  if (!host_.faults_enabled() || !target || !is_target(*target, address_)) return;
  const Duration span(fault.getDurationMicros());
  if (span > Duration::zero() && fault.getKind() == wire::FaultKind::CRASH) {
    return crash("a fault was injected");
  }
  faults_.take(message, now());
  if (span <= Duration::zero()) return late_.make_all_due();
  wake_after(span);
  if (is_carried_out_by_its_actor(fault.getKind())) {
    accept({Delivery::Kind::timer, incarnation_, std::nullopt, message});
  }
}

// Applies a fault that the manager sent over the link to this whole agent process. Only the agent
// actor accepts one, so that an agent cannot inject faults into the manager.
void Cell::take_fault_from_link(const Message& message) {
  if (address_.kind() != ActorKind::agent) return;
  const auto fault = message.as<wire::Fault>();
  if (fault.getDurationMicros() > 0) {
    log(LogLevel::warning,
        fmt::format("{} fault {} from {}: {}",
                    host_.faults_enabled()
                        ? "Obeys"
                        : fmt::format("As {} is off here, ignores", keys::kFaultsEnabled),
                    fault.getId(), view(fault.getUser()), describe(fault)));
  }
  send(kFaultPort, message);
}

void Cell::sort_mail(const Delivery& mail) {
  const std::vector<Duration> delays = faults_.delays_of(*mail.from, mail.message, *this);
  host_.count_mail(*this, std::ssize(delays) - 1);
  for (const Duration delay : delays) {
    late_.add(now() + delay, mail);
    if (delay > Duration::zero()) wake_after(delay);
  }
}

void Cell::accept(const Delivery& delivery) {
  if (resume()) {
    run(delivery);
  } else if (delivery.kind != Delivery::Kind::wake) {
    held_.push_back(delivery);
  }
}

Message Cell::injected(wire::FaultKind kind) { return faults_.strike(kind, *this); }

bool Cell::stalled() {
  if (down_until_ && *down_until_ <= now()) down_until_.reset();
  return stopping_ || down_until_ || (!faults_.empty() && faults_.stalls());
}

// Builds the actor if it is not running, and delivers the held mail. True if it is ready for more.
bool Cell::resume() {
  if (stalled()) return false;
  if (!actor_) {
    incarnation_ = host_.next_incarnation();
    started_ = now();
    guarded([this] {
      actor_ = factory_(*this);
      actor_->start();
    });
  }
  size_t done = 0;
  while (done < held_.size() && actor_ && !stopping_) run(held_[done++]);
  held_.erase(held_.begin(), held_.begin() + static_cast<ptrdiff_t>(done));
  return actor_ && !stopping_;
}

void Cell::run(const Delivery& delivery) {
  if (delivery.kind == Delivery::Kind::mail) {
    host_.about_to_handle(*delivery.from, address_, delivery.message);
    guarded([&] { actor_->receive(*delivery.from, delivery.message); });
    host_.count_mail(*this, -1);
  } else if (delivery.kind == Delivery::Kind::timer && delivery.incarnation == incarnation_) {
    guarded([&] { actor_->receive(address_, delivery.message); });
  }
}

template <class Step>
void Cell::guarded(Step step) {
  stopping_if_idle_ = false;
  try {
    step();
  } catch (const std::exception& error) {
    host_.note_exception(address_, error.what());
    crash(error.what());
  }
}

void Cell::crash(std::string_view cause) {
  actor_.reset();
  stopping_ = stopping_if_idle_ = false;
  if (on_crash_ == OnCrash::end_process) {
    down_until_ = Time::max();
    return fail_process(fmt::format("crashed: {}", cause));
  }
  log(LogLevel::error, fmt::format("crashed, and restarts: {}", cause));
  down_until_ = std::max(now(), started_ + kLeastTimeBetweenStarts);
  wake_after(*down_until_ - now());
}

bool Cell::send(const Address& to, Message message) {
  if (to.kind() == ActorKind::link && faults_.cuts(wire::LinkDirection::TO_AGENT)) return true;
  return host_.post(address_, to, std::move(message));
}

void Cell::send_after(Duration delay, Message message) {
  Delivery timer{Delivery::Kind::timer, incarnation_, std::nullopt, std::move(message)};
  if (delay <= Duration::zero()) return enqueue(std::move(timer));
  enqueue_after(delay, std::move(timer), weak_from_this());
}

Timeout Cell::send_unless_dropped(Duration delay, Message message) {
  Timeout owner = std::make_shared<char>();
  enqueue_after(delay, {Delivery::Kind::timer, incarnation_, std::nullopt, std::move(message)},
                owner);
  return owner;
}

bool Cell::spawn(const Address& address, ActorFactory factory) {
  return host_.spawn(address, std::move(factory), OnCrash::restart);
}

bool Cell::exists(const Address& address) const { return host_.exists(address); }

std::vector<Address> Cell::all_of(ActorKind kind) const { return host_.all_of(kind); }

void Cell::fail_process(std::string_view reason) {
  log(LogLevel::error, reason);
  host_.fail();
}

Time Cell::now() const { return host_.now(); }

uint64_t Cell::random() { return host_.random(); }

void Cell::log(LogLevel level, std::string_view text) {
  if (host_.logs(level)) host_.log(level, fmt::format("{}: {}", address_.to_string(), text));
}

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

std::shared_ptr<const Port> CellHost::reply_port(const Address& address) const {
  if (address.kind() != ActorKind::client) return nullptr;
  const std::lock_guard lock(reply_mutex_);
  const auto found = reply_ports_.find(address);
  return found == reply_ports_.end() ? nullptr : found->second;
}

bool CellHost::post(const Address& from, const Address& to, Message message) {
  std::shared_ptr<const Port> port = reply_port(to);
  if (!port) {
    const std::shared_lock lock(mutex_);
    const auto found = entries_.find(to);
    if (found == entries_.end()) return false;
    if (Cell* const cell = found->second.cell.get()) {
      heddle::prefetch(*cell);
      // Under the lock, so that remove() cannot miss a message and leave the depth too high.
      count_mail(*cell, 1);
      cell->enqueue({Delivery::Kind::mail, 0, from, std::move(message)});
      return true;
    }
    port = found->second.port;
  }
  (*port)(from, message);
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
  // Swapped, so that the old port is destroyed outside the lock.
  if (address.kind() == ActorKind::client) {
    const std::lock_guard lock(reply_mutex_);
    if (!closed_) std::swap(reply_ports_[address], entry.port);
    return;
  }
  const std::unique_lock lock(mutex_);
  if (!closed_) std::swap(entries_[address], entry);
}

void CellHost::close_port(const Address& address) {
  if (address.kind() == ActorKind::client) {
    decltype(reply_ports_)::node_type closed;
    const std::lock_guard lock(reply_mutex_);
    closed = reply_ports_.extract(address);
    return;
  }
  decltype(entries_)::node_type closed;
  const std::unique_lock lock(mutex_);
  closed = entries_.extract(address);
}

int64_t CellHost::mailbox_depth(ActorKind kind) const {
  return depths_[static_cast<size_t>(kind)].load(std::memory_order_relaxed);
}

bool CellHost::exists(const Address& address) const {
  if (reply_port(address)) return true;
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
  decltype(reply_ports_) reply_ports;
  {
    const std::scoped_lock lock(mutex_, reply_mutex_);
    closed_ = true;
    reply_ports.swap(reply_ports_);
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
