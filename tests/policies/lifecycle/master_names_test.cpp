#include <gtest/gtest.h>

#include <string>

#include "policies/lifecycle/blacklist.h"
#include "policies/lifecycle/master_reports.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

TEST(MasterNames, ANameMayHave255Bytes) {
  EXPECT_NO_THROW(check_name_length(std::string(255, 'a'), "a label"));
  EXPECT_THROW(check_name_length(std::string(256, 'a'), "a label"), InputError);
}

TEST(MasterNames, HostsAndRacksCanBeBlacklistedButNotEverything) {
  EXPECT_NO_THROW(Blacklist::check_addition("a.example"));
  EXPECT_NO_THROW(Blacklist::check_addition("/rack"));
  EXPECT_THROW(Blacklist::check_addition("*"), InvalidBlacklist);
}

}  // namespace
}  // namespace heddle
