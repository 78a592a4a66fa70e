//===- WrittenMemory.h - Which bytes may still hold Poison ------*- C++ -*-===//
//
// The device finds unwritten memory by its value. The host keeps what it knows
// of writes for two reasons: a launch that reads only written bytes needs no
// check, and a written value that happens to equal Poison is no fault.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_RUNTIME_WRITTENMEMORY_H
#define KERNPROOF_LIB_RUNTIME_WRITTENMEMORY_H

#include <cstdint>
#include <memory>
#include <vector>

namespace kernproof {

/// The addresses [Begin, End).
struct Addresses {
  uint64_t Begin, End;
};

/// Times are the caller's, and grow. One thread may use it at a time.
class WrittenMemory {
public:
  WrittenMemory();
  ~WrittenMemory();

  void poison(Addresses Fresh);
  /// Reports about \p Freed can still be explained, until it is poisoned again.
  void release(Addresses Freed);
  void write(Addresses To, uint64_t Time);
  /// Code that Kernproof has built may write some of \p To.
  void touch(Addresses To, uint64_t Time);

  bool mayHoldPoison(Addresses In) const;
  bool mayHoldPoison() const;
  std::vector<Addresses> unwrittenIn(Addresses In) const;

  /// What was known of \p Address before \p Time.
  struct History {
    /// The run of bytes around it that no known write had covered, or 0.
    uint64_t UnwrittenBytes = 0;
    bool Touched = false;
    bool EverTouched = false; ///< Perhaps only since.
  };
  History historyOf(uint64_t Address, uint64_t Time) const;

private:
  struct Sets;
  std::unique_ptr<Sets> Self;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_WRITTENMEMORY_H
