//===- StepRunner.h - Running the tools of a build --------------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_STEPRUNNER_H
#define KERNPROOF_DRIVER_STEPRUNNER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <mutex>
#include <string>
#include <vector>

namespace kernproof {

/// Words for a program, passed as they are: no shell sees them.
using Arguments = std::vector<std::string>;

inline Arguments &operator+=(Arguments &Left, const Arguments &Right) {
  Left.insert(Left.end(), Right.begin(), Right.end());
  return Left;
}

inline Arguments operator+(Arguments Left, const Arguments &Right) {
  Left += Right;
  return Left;
}

/// A line that a POSIX shell reads back as \p Command.
std::string quoteForShell(const Arguments &Command);

/// The words of \p Text, with its quotes and escapes taken away.
Arguments splitAsShell(llvm::StringRef Text);

/// What a step has written. A dry run has written nothing.
std::string readFile(llvm::StringRef Path);

/// A tool failed, and has said why itself.
class StepFailure : public llvm::ErrorInfo<StepFailure> {
public:
  static char ID;

  StepFailure(std::string Tool, int Status)
      : Tool(std::move(Tool)), Status(Status) {}
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

  std::string Tool;
  int Status; ///< As a shell gives it: 128 + N after signal N.
};

/// Prints \p E as the last words of the drop-in compiler \p Name, and returns
/// the status to exit with: that of the tool which failed, if one did.
int compilerStatus(llvm::StringRef Name, llvm::Error E);

/// Runs commands, and owns the temporary files between them. Several threads
/// may share one.
class StepRunner {
public:
  bool Verbose = false; ///< Print each command, in a form that can be rerun.
  bool DryRun = false;  ///< Run nothing but what read() asks for.
  std::string Prompt;   ///< Comes before each printed command.

  StepRunner() = default;
  StepRunner(const StepRunner &) = delete;
  ~StepRunner();

  /// Runs \p Command. If \p Messages is given, it gets the standard error.
  llvm::Error run(const Arguments &Command, std::string *Messages = nullptr);

  /// Runs \p Command with a temporary file as its last word, and returns that.
  llvm::Expected<std::string> make(const Arguments &Command,
                                   llvm::StringRef Suffix,
                                   std::string *Messages = nullptr);

  /// Asks a tool a question, and returns all that it prints.
  llvm::Expected<std::string> read(const Arguments &Command);

  /// Replaces \p Path, whole or not at all. "-" is the standard output.
  llvm::Error write(llvm::StringRef Path, llvm::StringRef Contents) const;

  /// The name of a new, empty file that ends in \p Suffix.
  llvm::Expected<std::string> temporary(llvm::StringRef Suffix);
  llvm::Expected<std::string> temporary(llvm::StringRef Suffix,
                                        llvm::StringRef Contents);
  /// A path that ends in \p Name, in a new folder. The file is not made.
  llvm::Expected<std::string> temporaryCalled(llvm::StringRef Name);

private:
  llvm::Error spawn(const Arguments &Command, std::string *Captured,
                    bool CaptureOutput);

  std::mutex Lock;
  std::vector<std::string> Temporaries;
};

} // namespace kernproof

#endif // KERNPROOF_DRIVER_STEPRUNNER_H
