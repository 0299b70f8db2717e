#include "actors/gateway/web_service.h"

#include "actors/gateway/routes.h"

namespace heddle {

struct WebService::Routes {
  Routes(ManagerCalls& manager, ReplyPorts& reply_ports, const WebGuard& guard)
      : calls(manager, reply_ports, guard) {
    for (const auto add :
         {add_page_routes, add_cluster_routes, add_scheduler_routes, add_node_routes,
          add_submission_routes, add_application_routes, add_attempt_routes, add_change_routes,
          add_proxy_routes, add_monitoring_routes, api::add_cluster_routes, api::add_node_routes,
          api::add_application_routes, api::add_container_routes}) {
      add(router, calls);
    }
  }

  WebCalls calls;
  Router router;
};

WebService::WebService(ManagerCalls& calls, ReplyPorts& reply_ports, const WebGuard& guard)
    : routes_(std::make_unique<Routes>(calls, reply_ports, guard)),
      server_(routes_->router, guard) {}

WebService::~WebService() = default;

kj::Promise<void> WebService::serve(kj::Own<kj::AsyncIoStream> stream, kj::AsyncIoContext& io,
                                    const std::string& peer, std::optional<LocalAccount> account) {
  return server_.serve(kj::mv(stream), io, peer, std::move(account));
}

}  // namespace heddle
