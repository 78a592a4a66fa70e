//===- link_stub.c - Registers a linked device image ----------------------===//
//
// The device link compiles this file, with these macros:
//   IMAGE         the path of the image, as a string
//   MODULES       OURS(id) for each module that Kernproof compiled, and
//                 DEFINE_REGISTER_FUNC(id) for each of nvcc's
//
// Our modules are reached by weak references, so a member of an archive that
// nothing uses stays out of the program. nvcc's modules announce themselves
// from their constructors, and the image is registered when all have done so.
//
//===----------------------------------------------------------------------===//

#include <stdlib.h>

#define HIDDEN __attribute__((visibility("hidden")))

typedef void Registration(void **Handle);

void **__cudaRegisterFatBinary(const void *Wrapper);
void __cudaRegisterFatBinaryEnd(void **Handle);
void __cudaUnregisterFatBinary(void **Handle);

__attribute__((section(".nv_fatbin"), aligned(8))) static const char Image[] = {
#embed IMAGE
};

__attribute__((section(".nvFatBinSegment"), aligned(8))) static const struct {
  int Magic, Version;
  const void *Image, *Unused;
} Wrapper = {0x466243b1, 1, Image, 0};

#define OURS(Id)
#define DEFINE_REGISTER_FUNC(Id) +1
enum {
  Expected = 1
  MODULES
};
#undef OURS
#undef DEFINE_REGISTER_FUNC

static void **Handle;

static void unregisterImage(void) { __cudaUnregisterFatBinary(Handle); }

static void arrive(Registration *Register) {
  static Registration *Arrived[Expected];
  static int Count;
  Arrived[Count++] = Register;
  if (Count < Expected)
    return;
  Handle = __cudaRegisterFatBinary(&Wrapper);
  for (int I = 0; I < Expected; ++I)
    Arrived[I](Handle);
  __cudaRegisterFatBinaryEnd(Handle);
  atexit(unregisterImage);
}

#define OURS(Id)                                                               \
  HIDDEN __attribute__((weak)) Registration kernproof_register_##Id;           \
  HIDDEN const char kernproof_device_link_of_##Id = 0;
#define DEFINE_REGISTER_FUNC(Id)                                               \
  extern const char __fatbinwrap##Id;                                          \
  __attribute__((used)) static const void *Need##Id = &__fatbinwrap##Id;       \
  void __cudaRegisterLinkedBinary##Id(Registration *Register) {                \
    arrive(Register);                                                          \
  }
MODULES
#undef OURS
#undef DEFINE_REGISTER_FUNC

static void registerOurs(void **Handle) {
#define OURS(Id)                                                               \
  if (kernproof_register_##Id)                                                 \
    kernproof_register_##Id(Handle);
#define DEFINE_REGISTER_FUNC(Id)
  MODULES
}

// Before the program's own constructors, which may launch kernels.
__attribute__((constructor(101))) static void start(void) {
  arrive(registerOurs);
}
