// All cases in one program: twins faulty|fixed NAME

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <cuda_runtime.h>

static std::map<std::string, int (*)()> cases;

template <auto Main> int run() {
  if constexpr (requires { Main(); })
    return Main();
  else
    return Main(1, nullptr);
}

namespace faulty {
#define CASE(name) bool added = cases["faulty " name] = run<main>
#include "cases.inc"
#undef CASE
}

#define FIXED
namespace fixed {
#define CASE(name) bool added = cases["fixed " name] = run<main>
#include "cases.inc"
}

int main(int, char **argv) { return cases.at(std::string(argv[1]) + " " + argv[2])(); }
