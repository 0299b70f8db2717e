#pragma once

#include <mutex>

#include "actors/gateway/client/client_service.h"
#include "actors/manager/environment.h"
#include "actors/net/http/http_server.h"
#include "actors/net/rpc/rpc_server.h"
#include "actors/net/sockets/endpoint.h"

namespace heddle {

// What a manager that does not lead answers, in each protocol's own way of saying "ask another".
class Standby final : private FrontDoor {
 public:
  Standby(Host& host, UserGroups& groups, const WebGuard& guard);

  // From any thread. `leader_web` is where to send browsers, if anywhere.
  void set_news(const std::string& reason, std::optional<Endpoint> leader_web);

  ClientService& clients() { return clients_; }
  HttpServer& web() { return web_; }
  hadoop::RpcServer& hadoop() { return hadoop_; }
  hadoop::RpcServer& masters() { return masters_; }

 private:
  struct News {
    std::string sentence;
    std::optional<Endpoint> leader_web;
  };

  News news() const;
  hadoop::Protocols hadoop_protocols();
  void add_routes();
  WebReply send_to_leader(const WebRequest& request) const;

  void request(const Address& reply_to, const Principal& caller, const Message& request) override;
  const Epoch& epoch() const override { return no_environment_.epoch; }
  const LiveSettings& settings() const override { return no_environment_.live_settings; }
  const LiveKeys& keys() const override { return no_environment_.live_keys; }
  const Environment& environment() const override { return no_environment_; }
  Address node(std::string_view name) override { return Address(ActorKind::node, name); }

  mutable std::mutex mutex_;
  News news_;
  const Environment no_environment_{};
  ReplyPorts reply_ports_;
  ManagerCalls calls_;
  ClientService clients_;
  Router router_;
  HttpServer web_;
  hadoop::RpcServer hadoop_;
  hadoop::RpcServer masters_;
};

}  // namespace heddle
