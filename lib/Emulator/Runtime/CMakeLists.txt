find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(Threads REQUIRED)

kernproof_library(kernproof_cpu SHARED)
target_link_libraries(kernproof_cpu PRIVATE
  KernproofCUDAHeaders Boost::context Threads::Threads ${CMAKE_DL_LIBS})
# Workers outlive main, and the library's calls to itself must not reach a real
# CUDA runtime that the process has also loaded.
target_link_options(kernproof_cpu PRIVATE
  LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic-functions)

# The names that the headers use under --default-stream per-thread.
foreach(name IN ITEMS
    cudaMemcpy cudaMemcpy2D cudaMemcpy3D cudaMemcpyFromSymbol
    cudaMemcpyToSymbol cudaMemset cudaMemset2D cudaMemset3D)
  target_link_options(kernproof_cpu PRIVATE
    LINKER:--defsym=${name}_ptds=${name}
    LINKER:--defsym=${name}Async_ptsz=${name}Async)
endforeach()
foreach(name IN ITEMS
    cudaEventRecord cudaEventRecordWithFlags cudaFreeAsync
    cudaGetDriverEntryPointByVersion cudaGraphLaunch cudaGraphUpload
    cudaLaunchCooperativeKernel cudaLaunchHostFunc cudaLaunchKernel
    cudaLaunchKernelExC cudaMallocAsync cudaMallocFromPoolAsync
    cudaMemPrefetchAsync cudaStreamAddCallback cudaStreamAttachMemAsync
    cudaStreamBeginCapture cudaStreamEndCapture cudaStreamGetCaptureInfo
    cudaStreamGetDevice cudaStreamGetFlags cudaStreamGetId
    cudaStreamGetPriority cudaStreamIsCapturing cudaStreamQuery
    cudaStreamSetAttribute cudaStreamSynchronize cudaStreamWaitEvent)
  target_link_options(kernproof_cpu PRIVATE
    LINKER:--defsym=${name}_ptsz=${name})
endforeach()
