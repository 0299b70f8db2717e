#pragma once

#include <set>

#include "actors/net/http/web_request.h"
#include "actors/net/sockets/trusted_networks.h"

namespace heddle {

class Properties;

// Who a request is from, and whether a page in someone's browser could have forged it. Each
// `require` throws WebRefusal.
class WebGuard {
 public:
  // The daemon answers to `own_names`, and to those of its machine and configuration.
  WebGuard(const Properties& site, const TrustedNetworks& trusted,
           std::vector<std::string> own_names = {});

  bool trusts(const std::string& peer) const { return !trusted_.refusal(peer); }

  // The server asks this of every request that is not a read.
  void require_fit_to_change(const WebRequest& request) const;
  void require_trusted(const WebRequest& request) const;
  // Refuses a Host that is a stranger's name, which its owner may have pointed at the daemon. The
  // server asks this of every request but a scraper's or a load balancer's.
  void require_own_host(const WebRequest& request) const;

  // Who the request says that it is from, with no token. One from outside the trusted networks is
  // the static user's, and one from this machine that names nobody is its account's.
  Identity claim_of(const WebRequest& request, bool heed_cookie) const;
  // As YARN does, answers `user.name` with a cookie that stands for it from then on.
  static void remember_user(const WebRequest& request, WebReply& reply);

 private:
  bool answers_to(std::string_view host) const;

  const TrustedNetworks& trusted_;
  const std::string static_user_;
  std::set<std::string> host_names_;  // In lower case. One may begin with "*".
};

}  // namespace heddle
