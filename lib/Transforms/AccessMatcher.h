//===- AccessMatcher.h - From late IR back to the summary -------*- C++ -*-===//
//
// The optimiser keeps no metadata of ours, but it keeps the buffer that an
// address comes from and, unless it hoists or merges an access, its source
// location. Among the summary's accesses to that buffer, the match is the one
// whose chain of inlined calls agrees best.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_TRANSFORMS_ACCESSMATCHER_H
#define KERNPROOF_LIB_TRANSFORMS_ACCESSMATCHER_H

#include "kernproof/Analysis/MachineAccesses.h"

#include <map>

namespace kernproof {

struct AccessMatch {
  AccessId Id = NoId;
  /// The address can only come from that access's buffer.
  bool SameBuffer = false;
};

class AccessMatcher {
public:
  /// \p Accesses are all those of one body of the kernel that \p S describes.
  AccessMatcher(const Summary &S, llvm::ArrayRef<MachineAccess> Accesses);

  /// The source of \p A where its address is in \p Memory.
  AccessMatch match(const MachineAccess &A, Space Memory);

private:
  /// Lines and columns, outermost first.
  using Chain = llvm::SmallVector<std::pair<uint32_t, uint32_t>, 2>;
  static Chain chainOf(const llvm::Instruction &I);
  BufferId bufferOf(llvm::Value *Root) const;
  AccessMatch search(const Chain &Place, Operation Kind, Space Memory,
                     llvm::ArrayRef<BufferId> Buffers) const;

  const Summary &S;
  std::vector<Chain> Chains; ///< For each access of the summary.
  std::multimap<Chain, AccessId> ByChain;
  /// Some instruction still has this access's location.
  std::vector<bool> Located;
  std::map<std::tuple<Chain, Operation, Space, llvm::SmallVector<BufferId, 2>>,
           AccessMatch>
      Known;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_ACCESSMATCHER_H
