//===- Main.cpp - An nvcc whose builds are checked ------------------------===//

#include "kernproof/Driver/DropIn.h"

int main(int Count, char **Words) {
  return kernproof::compilerStatus(
      "kernproof-nvcc", kernproof::actAsNvcc({Words + 1, Words + Count}));
}
