#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "actors/runtime/actor.h"
#include "actors/runtime/faults/fault_rules.h"
#include "actors/runtime/faults/late_mail.h"
#include "actors/runtime/host.h"

namespace heddle {

class CellHost;

// One actor's place in a process. It builds the actor, rebuilds it after a crash, and applies
// faults. CAF and the simulation differ only in how deliveries reach handle().
class Cell : public Context, public std::enable_shared_from_this<Cell> {
 public:
  Cell(CellHost& host, Address address, ActorFactory factory, OnCrash on_crash);

  virtual void enqueue(Delivery delivery) = 0;
  // It is dropped if `owner` has expired by then.
  virtual void enqueue_after(Duration delay, Delivery delivery,
                             std::weak_ptr<const void> owner) = 0;

  // Never called for one cell on two threads at once.
  void handle(const Delivery& delivery);
  bool stopped() const { return stopped_; }
  // Destroys the actor, and with it whatever it holds.
  void clear();

  const Address& self() const final { return address_; }
  uint32_t incarnation() const final { return incarnation_; }
  bool send(const Address& to, Message message) final;
  void send_after(Duration delay, Message message) final;
  Timeout send_unless_dropped(Duration delay, Message message) final;
  bool spawn(const Address& address, ActorFactory factory) final;
  bool exists(const Address& address) const final;
  std::vector<Address> all_of(ActorKind kind) const final;
  void stop() final { stopping_ = true; }
  void stop_if_idle() final { stopping_if_idle_ = true; }
  void fail_process(std::string_view reason) final;
  Time now() const final;
  uint64_t random() final;
  void log(LogLevel level, std::string_view text) final;
  Message injected(wire::FaultKind kind) final;

 private:
  friend class CellHost;

  void wake_after(Duration delay) { enqueue_after(delay, {}, weak_from_this()); }
  void take_fault(const Address& from, const Message& message);
  void take_fault_from_link(const Message& message);
  void sort_mail(const Delivery& mail);
  void accept(const Delivery& delivery);
  bool stalled();
  bool resume();
  void run(const Delivery& delivery);
  template <class Step>
  void guarded(Step step);
  void crash(std::string_view cause);

  CellHost& host_;
  const Address address_;
  ActorFactory factory_;
  const OnCrash on_crash_;
  std::unique_ptr<Actor> actor_;
  uint32_t incarnation_ = 0;
  bool stopping_ = false;
  bool stopping_if_idle_ = false;
  bool stopped_ = false;
  Time started_{};
  std::optional<Time> down_until_;
  FaultRules faults_;
  LateMail late_;
  std::vector<Delivery> held_;  // While it is stalled or down.
  std::atomic<int64_t> unhandled_mail_{0};
};

// What both hosts share: the directory of cells and ports, and the count of unhandled mail.
class CellHost : public Host {
 public:
  CellHost();

  bool spawn(const Address& address, ActorFactory factory, OnCrash on_crash) final;
  bool post(const Address& from, const Address& to, Message message) final;
  std::vector<Address> all_of(ActorKind kind) const final;
  void open_port(const Address& address, Port port) final;
  void close_port(const Address& address) final;
  int64_t mailbox_depth(ActorKind kind) const final;

  bool exists(const Address& address) const;
  void count_mail(Cell& cell, int64_t change);
  void remove(Cell& cell);
  // False, with no effect, if the cell has mail that it has not handled.
  bool remove_if_idle(Cell& cell);
  uint32_t next_incarnation() { return ++incarnations_; }

  virtual bool faults_enabled() const = 0;
  virtual bool logs(LogLevel level) const = 0;
  virtual uint64_t random() = 0;
  virtual void fail() = 0;
  virtual void kill() = 0;
  virtual void about_to_handle(const Address& /*from*/, const Address& /*to*/, const Message&) {}
  virtual void note_exception(const Address& /*actor*/, std::string_view /*what*/) {}

 protected:
  virtual std::shared_ptr<Cell> make_cell(const Address& address, ActorFactory factory,
                                          OnCrash on_crash) = 0;
  // Empties the directory for good, and returns its cells.
  std::vector<std::shared_ptr<Cell>> close();

 private:
  struct Entry {
    std::shared_ptr<Cell> cell;
    std::shared_ptr<const Port> port;
  };

  void spread(const Message& fault);
  std::shared_ptr<const Port> reply_port(const Address& address) const;

  mutable std::shared_mutex mutex_;
  FaultRules standing_faults_;  // Replayed to actors that start while a fault lasts.
  absl::flat_hash_map<Address, Entry> entries_;
  bool closed_ = false;
  // Each call opens and closes a port for its reply. Kept apart, those stay in the cache, and lock
  // out no actor's messages.
  mutable std::mutex reply_mutex_;
  absl::flat_hash_map<Address, std::shared_ptr<const Port>> reply_ports_;
  std::array<std::atomic<int64_t>, kActorKindCount> depths_{};
  std::atomic<uint32_t> incarnations_{0};
};

}  // namespace heddle
