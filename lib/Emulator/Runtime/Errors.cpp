//===- Errors.cpp - Error codes and their names ---------------------------===//

#include "API.h"

#include <utility>

using namespace kernproof::cpu;

namespace {

struct ErrorText {
  cudaError_t Code;
  const char *Name;
  const char *Message;
};

#define ERROR(CODE, MESSAGE) {CODE, #CODE, MESSAGE}
constexpr ErrorText Errors[] = {
    ERROR(cudaSuccess, "no error"),
    ERROR(cudaErrorInvalidValue, "invalid argument"),
    ERROR(cudaErrorMemoryAllocation, "out of memory"),
    ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR(cudaErrorIllegalState,
          "the operation cannot be performed in the present state"),
    ERROR(cudaErrorNotReady, "device not ready"),
    ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    ERROR(cudaErrorLaunchOutOfResources,
          "too many resources requested for launch"),
    ERROR(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    ERROR(cudaErrorPeerAccessNotEnabled, "peer access has not been enabled"),
    ERROR(cudaErrorAssert, "device-side assert triggered"),
    ERROR(cudaErrorHostMemoryAlreadyRegistered,
          "part or all of the requested memory range is already mapped"),
    ERROR(cudaErrorHostMemoryNotRegistered,
          "pointer does not correspond to a registered memory region"),
    ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    ERROR(cudaErrorCooperativeLaunchTooLarge,
          "too many blocks in cooperative launch"),
    ERROR(cudaErrorNotSupported, "operation not supported"),
    ERROR(cudaErrorStreamCaptureUnsupported,
          "operation not permitted when stream is capturing"),
    ERROR(cudaErrorStreamCaptureInvalidated,
          "operation failed due to a previous error during capture"),
    ERROR(cudaErrorStreamCaptureUnmatched,
          "the capture was not initiated in this stream"),
    ERROR(cudaErrorStreamCaptureImplicit,
          "operation would make the legacy stream depend on a capturing "
          "blocking stream"),
    ERROR(cudaErrorUnknown, "unknown error"),
};
#undef ERROR

thread_local cudaError_t LastError = cudaSuccess;

} // namespace

static ErrorText describe(cudaError_t Code) {
  for (const ErrorText &Text : Errors)
    if (Text.Code == Code)
      return Text;
  return {Code, "unrecognized error code", "unrecognized error code"};
}

cudaError_t kernproof::cpu::record(cudaError_t Error) {
  if (Error != cudaSuccess)
    LastError = Error;
  return Error;
}

cudaError_t cudaGetLastError() { return std::exchange(LastError, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return LastError; }

const char *cudaGetErrorName(cudaError_t Error) { return describe(Error).Name; }

const char *cudaGetErrorString(cudaError_t Error) {
  return describe(Error).Message;
}
