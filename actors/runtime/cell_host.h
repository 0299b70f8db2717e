#pragma once

#include <absl/container/flat_hash_map.h>

#include <shared_mutex>

#include "actors/runtime/cell.h"
#include "actors/runtime/host.h"

namespace heddle {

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

  mutable std::shared_mutex mutex_;
  FaultRules standing_faults_;  // For actors that start while these last.
  absl::flat_hash_map<Address, Entry> entries_;
  bool closed_ = false;
  std::array<std::atomic<int64_t>, kActorKindCount> depths_{};
  std::atomic<uint32_t> incarnations_{0};
};

}  // namespace heddle
