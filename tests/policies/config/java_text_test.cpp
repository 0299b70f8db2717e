#include "policies/model/java_text.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

TEST(JavaText, CountsTwoForACodePointAboveTheBasicPlaneAndOneForAStrayByte) {
  EXPECT_EQ(java_length("aé語😀"), 5);
  EXPECT_EQ(java_length("\xff\x80\xe8\xaa"), 4);
}

TEST(JavaText, CutsAtEitherEndWithoutSplittingACodePoint) {
  EXPECT_EQ(first_characters("é😀語", 2), "é");
  EXPECT_EQ(first_characters("é😀語", 3), "é😀");
  EXPECT_EQ(last_characters("é😀語", 2), "語");
  EXPECT_EQ(last_characters("é😀語", 4), "é😀語");
  EXPECT_EQ(last_characters("é😀語", 0), "");
}

}  // namespace
}  // namespace heddle
