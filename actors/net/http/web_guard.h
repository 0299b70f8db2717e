#pragma once

#include <set>

#include "actors/net/http/web_request.h"
#include "actors/net/sockets/trusted_networks.h"

namespace heddle {

class Properties;

// Works out who a request is from, and whether a page in someone's browser could have forged it.
// Each `require_` method throws WebRefusal.
class WebGuard {
 public:
  // The daemon answers to `own_names`, and to those of its machine and configuration.
  WebGuard(const Properties& site, const TrustedNetworks& trusted,
           std::vector<std::string> own_names = {});

  bool trusts(const std::string& peer) const { return !trusted_.refusal(peer); }

  // Guards against cross-site request forgery. The server calls it for every request that is not a
  // read.
  void require_fit_to_change(const WebRequest& request) const;
  void require_trusted(const WebRequest& request) const;
  // Guards against DNS rebinding, by refusing a Host header that is not one of the daemon's names.
  // The server calls it for every request but a scraper's or a load balancer's.
  void require_own_host(const WebRequest& request) const;

  // The user that the request claims, ignoring any token. A request from outside the trusted
  // networks gets the static user, and one from this machine that names nobody gets its Unix
  // account.
  Identity claim_of(const WebRequest& request, bool heed_cookie) const;
  // As YARN does, sets a cookie that stands for the request's `user.name` from then on.
  static void remember_user(const WebRequest& request, WebReply& reply);

 private:
  bool answers_to(std::string_view host) const;

  const TrustedNetworks& trusted_;
  const std::string static_user_;
  std::set<std::string> host_names_;  // In lower case. One may begin with "*".
};

}  // namespace heddle
