//===- ClangCommandLine.h - Reading clang's flags ---------------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_CLANGCOMMANDLINE_H
#define KERNPROOF_DRIVER_CLANGCOMMANDLINE_H

#include "kernproof/Driver/Build.h"

namespace kernproof {

struct ClangCommandLine {
  enum class Goal : uint8_t {
    Link,
    Objects,
    Preprocess,
    Other, ///< Assembly, IR, one side only, or a question.
  };

  /// Reads \p Words, which lack the program's name, with clang's own option
  /// table. Response files are found from \p Directory.
  static llvm::Expected<ClangCommandLine> parse(Arguments Words,
                                                llvm::StringRef Directory = "");

  Build Job;
  Goal Wanted = Goal::Link;
  Arguments GoalFlags; ///< What chose the goal, such as -c or -E.
};

/// \p Words as LLVM's option tables take them.
llvm::SmallVector<const char *> pointersTo(llvm::ArrayRef<std::string> Words);

/// How many words the clang option at the start of \p Words takes up, itself
/// included, or 0 if clang has no such option.
unsigned clangOptionLength(llvm::ArrayRef<std::string> Words);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_CLANGCOMMANDLINE_H
