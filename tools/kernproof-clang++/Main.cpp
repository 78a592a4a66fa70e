//===- Main.cpp - A clang++ whose CUDA builds are checked -----------------===//

#include "kernproof/Driver/DropIn.h"

int main(int Count, char **Words) {
  return kernproof::compilerStatus(
      "kernproof-clang++", kernproof::actAsClang({Words + 1, Words + Count}));
}
