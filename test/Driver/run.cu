// `kernproof run` and `kernproof report`: what they take, print and exit with.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{status} = sh -c '"$@" 2>&1; echo "status $?"' -

// A source as an editor on Windows saves it, and the compiler's flags.
// RUN: printf '\357\273\277' > "my app.cu" && sed 's/$/\r/' %s >> "my app.cu"
// RUN: %{status} kernproof run "my app.cu" -D SIZE=8 -O1 -std=c++20 -lm -lineinfo --report a.json \
// RUN:   --report=a.sarif -- 9 "two words" | FileCheck %s --check-prefixes=FAULT,SOURCES
// FAULT: my app.cu:{{[0-9]+}}:23: error: write to Values[8] {{.*}} [out-of-bounds]
// SOURCES: checks: memory, race, init
// SOURCES: status 1
// RUN: grep -q out-of-bounds a.sarif

// RUN: kernproof-clang++ --kernproof-device=%{device} -DSIZE=8 %s -o app
// RUN: %{status} kernproof run app --report b.json -- 8 "two words" \
// RUN:   | FileCheck %s --check-prefix=CLEAN
// CLEAN: two words
// CLEAN: no errors; checks: memory; {{.*}} 1 launch: 1 proved
// CLEAN: status 0

// RUN: %{status} kernproof run app -- 8 exit | grep "status 42"
// RUN: %{status} kernproof run app --error-exitcode=7 -- 9 exit | grep "status 7"
// RUN: %{status} kernproof run app -- 8 abort | FileCheck %s --check-prefix=ABORT
// ABORT: ended with signal 6
// ABORT: status 134

// RUN: %{status} kernproof run app --checks=race -- 8 x | FileCheck %s --check-prefix=MORE
// MORE: race
// MORE: status 2

// RUN: %{status} kernproof report a.json b.json --report=merged.json \
// RUN:   | FileCheck %s --check-prefixes=FAULT,MERGED
// MERGED: 2 launches
// MERGED: status 1
// RUN: %{status} kernproof report b.json | grep "status 0"

// RUN: head -c 100 a.json > cut.json
// RUN: %{status} kernproof report b.json cut.json > errors
// RUN: %{status} kernproof run true >> errors
// RUN: %{status} kernproof run missing.cu >> errors
// RUN: %{status} kernproof run app 8 >> errors
// RUN: %{status} kernproof run app --devise=cpu >> errors
// RUN: %{status} kernproof run app --checks=speed >> errors
// RUN: %{status} kernproof run app --report=out.txt >> errors
// RUN: %{status} kernproof run %s --arch=sm_30 >> errors
// RUN: echo "int broken = ;" > broken.cu
// RUN: %{status} kernproof run broken.cu >> errors
// RUN: FileCheck %s --check-prefix=BAD --implicit-check-not="status {{[^2]}}" < errors
// BAD: cut.json
// BAD: 'true' has no checks in it
// BAD: 'missing.cu': No such file
// BAD: own arguments follow '--'
// BAD: did you mean '--device=cpu'?
// BAD: unknown check 'speed'
// BAD: out.txt
// BAD: has dropped sm_30
// BAD: broken.cu:1:14: error: expected expression
// BAD: clang++ failed with status 1

#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void clear(int *Values) {
  Values[threadIdx.x] = 0;
}

int main(int, char **Words) {
  int *Values;
  cudaMalloc(&Values, SIZE * sizeof(int));
  clear<<<1, atoi(Words[1])>>>(Values);
  cudaFree(Values);
  puts(Words[2]);
  if (!strcmp(Words[2], "abort"))
    abort();
  return strcmp(Words[2], "exit") ? 0 : 42;
}
