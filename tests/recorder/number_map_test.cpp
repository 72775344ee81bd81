#include "recorder/number_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace gpudiag::recorder {
namespace {

TEST(NumberMap, holds_what_a_standard_map_holds_after_any_changes) {
  std::mt19937_64 random(7);  // NOLINT(cert-msc51-cpp): seeded, so that a failure repeats.
  for (const std::uint64_t keys : {20U, 3000U}) {
    NumberMap<int> map;
    std::map<std::uint64_t, int> expected;
    for (int turn = 0; turn < 20'000; ++turn) {
      const std::uint64_t key = random() % keys * 512;
      const int* found = map.find(key);
      ASSERT_EQ(found != nullptr ? *found : -1, expected.contains(key) ? expected[key] : -1);
      if (random() % 2 == 0) {
        expected[key] = map.put(key, turn);
      } else {
        expected.erase(key);
        map.erase(key);
      }
      ASSERT_EQ(map.size(), expected.size());
    }
  }
}

}  // namespace
}  // namespace gpudiag::recorder
