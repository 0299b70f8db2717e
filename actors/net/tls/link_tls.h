#pragma once

#include <kj/async-io.h>

#include <memory>
#include <string>
#include <string_view>

namespace heddle {

class Host;
class Properties;
enum class LinkRole : uint8_t;

// One daemon's side of the link's mutual TLS. It trusts the cluster's authority and no other. Any
// thread may use it. Its promises and streams fail with sentences that name the remedy.
class LinkTls {
 public:
  // Null if the key is unset. They throw InputError for files that no peer would accept.
  static std::shared_ptr<LinkTls> for_manager(const Properties& site);
  static std::shared_ptr<LinkTls> for_node(const Properties& site, std::string_view node);
  ~LinkTls();

  struct Certified {
    kj::Own<kj::AsyncIoStream> stream;
    std::string host;  // The host that the peer's certificate names.
  };
  kj::Promise<Certified> accept(kj::Own<kj::AsyncIoStream> socket);
  // It fails unless the peer is the manager at `host`.
  kj::Promise<kj::Own<kj::AsyncIoStream>> connect(kj::Own<kj::AsyncIoStream> socket,
                                                  const std::string& host);

  // Logs a warning if this daemon's certificate, or the authority's, has under 30 days left.
  void warn_of_expiry(Host& host) const;

 private:
  struct Parts;
  // Any host's certificate will do if `host` is empty.
  static std::shared_ptr<LinkTls> load(const Properties& site, LinkRole role,
                                       const std::string& host);
  explicit LinkTls(std::unique_ptr<Parts> parts);

  const std::unique_ptr<Parts> parts_;
};

// Why a plain link is refused, for the peer at this IP address.
std::string plain_link_refusal(const std::string& peer);

}  // namespace heddle
