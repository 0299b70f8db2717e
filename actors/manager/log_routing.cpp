#include "actors/manager/log_routing.h"

#include "policies/config/keys/daemon_keys.h"

namespace heddle {

bool look_for_logs_elsewhere(Context& context, const ClusterSettings& settings,
                             wire::ReadLogs::Reader request, std::string_view stock_address,
                             bool may_return) {
  const bool is_aggregated =
      request.getEnded() && settings.configuration->site.get(keys::kLogAggregation);
  // A node's list of containers is of what it holds. One further request lists all the rest.
  const bool lists_node = request.getCursors().size() > 0 && request.getNode().size() != 0 &&
                          request.getCursors()[0].getContainer() == 0;
  if (lists_node) return false;
  if (!is_aggregated && stock_address.empty()) return false;
  return context.send(kLogFinder, Message::make<wire::ReadLogs>([&](wire::ReadLogs::Builder out) {
                        out.setCall(request.getCall());
                        out.setApplication(request.getApplication());
                        out.setCursors(request.getCursors());
                        out.setOwner(request.getOwner());
                        out.setEnded(is_aggregated);
                        out.setNode(request.getNode());
                        out.setMayReturn(may_return);
                        out.setStockAddress(std::string(stock_address));
                      }));
}

}  // namespace heddle
