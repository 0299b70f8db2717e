#pragma once

#include <set>

#include "actors/manager/node/stock_containers.h"

namespace heddle {

// What YARN's manager left on a stock node before a swap. None of it is in the ledger, so the node
// takes no work while any of it runs. Nothing is stopped without an administrator's consent.
class ForeignWork {
 public:
  ForeignWork(Context& context, const NodeSettings& settings);

  void follow_settings();
  void start_over() { applications_.clear(); }
  void keeps_files_for(ApplicationId id) { applications_.insert(id); }
  // Takes the full list of YARN's containers from a registration or heartbeat. True if it changed.
  bool take_running(std::vector<StockId> running);
  // The application has ended on every node, so this one may delete its files.
  void ended(ApplicationId id);
  // Adds stops and ended applications to `orders`. True if any application was ended.
  bool take_orders(StockOrders& orders);

  bool empty() const { return applications_.empty(); }
  bool runs() const { return !running_.empty(); }
  std::string explanation() const;

 private:
  bool runs(ApplicationId id) const;
  void ask_which_have_ended();

  Context& context_;
  const NodeSettings& settings_;
  bool consent_ = false;
  std::vector<StockId> running_;  // Sorted.
  std::set<ApplicationId> applications_;
  std::vector<ApplicationId> ended_;
  Time next_question_{};
};

}  // namespace heddle
