#include "actors/security/accounts/user_groups.h"

#include <gtest/gtest.h>

#include "policies/config/files/properties.h"

namespace heddle {
namespace {

TEST(UserGroups, DropsAnswersThatHaveExpiredAndKeepsTheOthers) {
  kj::EventLoop loop;
  kj::WaitScope scope(loop);
  for (const auto& [seconds, kept] : {std::pair{"0", 1U}, {"3600", 20U}}) {
    Properties site;
    site.set("hadoop.security.groups.cache.secs", seconds);
    site.set("hadoop.security.groups.negative-cache.secs", seconds);
    UserGroups groups(site);
    for (int user = 0; user < 20; ++user) groups.find("user" + std::to_string(user)).wait(scope);
    EXPECT_EQ(groups.answers_kept(), kept);
  }
}

}  // namespace
}  // namespace heddle
