//===- Mutator.h - Seeded damage to a valid input ---------------*- C++ -*-===//

#ifndef KERNPROOF_TEST_UNIT_RUNTIME_MUTATOR_H
#define KERNPROOF_TEST_UNIT_RUNTIME_MUTATOR_H

#include <cstdlib>
#include <random>
#include <string>

namespace kernproof {

/// Calls \p Try with damaged copies of \p Seed. KERNPROOF_FUZZ_ROUNDS asks for
/// a longer run.
template <typename Function> void fuzz(const std::string &Seed, Function Try) {
  const char *Asked = std::getenv("KERNPROOF_FUZZ_ROUNDS");
  std::mt19937 Random(1);
  for (long Rounds = Asked ? std::stol(Asked) : 5000; Rounds > 0; --Rounds) {
    std::string Text = Seed;
    for (unsigned Edits = 1 + Random() % 3; Edits != 0 && !Text.empty();
         --Edits) {
      size_t At = Random() % Text.size();
      switch (Random() % 8) {
      case 0:
        Text.erase(At, 1 + Random() % 8);
        break;
      case 1:
        Text.insert(At, Seed.substr(Random() % Seed.size(), Random() % 8));
        break;
      case 2:
        Text.insert(At, Random() % 12, '\xFF');
        break;
      case 3:
        Text[At] = static_cast<char>(Random());
        break;
      default:
        Text[At] = static_cast<char>(Text[At] + Random() % 5 - 2);
      }
    }
    Try(Text);
  }
}

} // namespace kernproof

#endif // KERNPROOF_TEST_UNIT_RUNTIME_MUTATOR_H
