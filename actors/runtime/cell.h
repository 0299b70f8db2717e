#pragma once

#include <atomic>
#include <vector>

#include "actors/runtime/actor.h"
#include "actors/runtime/fault_rules.h"
#include "actors/runtime/late_mail.h"

namespace heddle {

class CellHost;

// One actor's place in a process. It builds the actor, rebuilds it after a crash, and applies
// faults. CAF and the simulation differ only in how deliveries reach handle().
class Cell : public Context {
 public:
  Cell(CellHost& host, Address address, ActorFactory factory, OnCrash on_crash);

  virtual void enqueue(Delivery delivery) = 0;
  virtual void enqueue_after(Duration delay, Delivery delivery) = 0;

  // Never called for one cell on two threads at once.
  void handle(const Delivery& delivery);
  bool stopped() const { return stopped_; }
  // Destroys the actor, and with it whatever it holds.
  void clear();

  const Address& self() const final { return address_; }
  uint32_t incarnation() const final { return incarnation_; }
  bool send(const Address& to, Message message) final;
  void send_after(Duration delay, Message message) final;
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

}  // namespace heddle
