; Made from sycl.cpp, which says how.
source_filename = "sycl.cpp"
target datalayout = "e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%"class.sycl::_V1::range" = type { %"class.sycl::_V1::detail::array" }
%"class.sycl::_V1::detail::array" = type { [1 x i64] }
%"class.sycl::_V1::id" = type { %"class.sycl::_V1::detail::array" }
%"class.sycl::_V1::range.4" = type { %"class.sycl::_V1::detail::array.5" }
%"class.sycl::_V1::detail::array.5" = type { [2 x i64] }
%"class.sycl::_V1::id.6" = type { %"class.sycl::_V1::detail::array.5" }

$_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZZ3runRNS0_5queueERNS0_6bufferIfLi1ENS1_17aligned_allocatorIfEEvEES9_RNS5_IfLi2ES7_vEEiENKUlRNS0_7handlerEE_clESD_E5ShiftEE = comdat any

$_ZTSZZ3runRN4sycl3_V15queueERNS0_6bufferIfLi1ENS0_6detail17aligned_allocatorIfEEvEES8_RNS3_IfLi2ES6_vEEiENKUlRNS0_7handlerEE_clESC_E5Shift = comdat any

$_ZTSZZ3runRN4sycl3_V15queueERNS0_6bufferIfLi1ENS0_6detail17aligned_allocatorIfEEvEES8_RNS3_IfLi2ES6_vEEiENKUlRNS0_7handlerEE0_clESC_EUlNS0_7nd_itemILi2EEEE_ = comdat any
define weak_odr dso_local ptx_kernel void @_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZZ3runRNS0_5queueERNS0_6bufferIfLi1ENS1_17aligned_allocatorIfEEvEES9_RNS5_IfLi2ES7_vEEiENKUlRNS0_7handlerEE_clESD_E5ShiftEE(ptr noundef byval(%"class.sycl::_V1::range") align 8 %_arg_UserRange, i32 noundef %_arg_n, ptr addrspace(1) noundef align 4 %_arg_out, ptr noundef byval(%"class.sycl::_V1::id") align 8 %_arg_out4, ptr addrspace(1) noundef readonly align 4 %_arg_in, ptr noundef byval(%"class.sycl::_V1::id") align 8 %_arg_in9) local_unnamed_addr #0 comdat !kernel_arg_buffer_location !8 !kernel_arg_runtime_aligned !9 !kernel_arg_exclusive_ptr !9 !sycl_fixed_targets !10 !sycl_kernel_omit_args !11 {
entry:
  %0 = load i64, ptr %_arg_UserRange, align 8
  %1 = load i64, ptr %_arg_out4, align 8
  %add.ptr.i = getelementptr inbounds nuw float, ptr addrspace(1) %_arg_out, i64 %1, !intel-tbaa !12
  %2 = load i64, ptr %_arg_in9, align 8
  %call.i.i.i.i.i = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_xv() #3
  %call.i.i.i8.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_xv() #3
  %call.i.i.i10.i.i = tail call noundef i64 @_Z22__spirv_GlobalOffset_xv() #3
  %cmp6.not.i.i.not.i = icmp ult i64 %call.i.i.i.i.i, %0
  br i1 %cmp6.not.i.i.not.i, label %for.body.lr.ph.i, label %exit0

for.body.lr.ph.i:
  %add.ptr.i35 = getelementptr inbounds nuw float, ptr addrspace(1) %_arg_in, i64 %2, !intel-tbaa !12
  %conv.i.i = sext i32 %_arg_n to i64
  %invariant.gep = getelementptr float, ptr addrspace(1) %add.ptr.i35, i64 1
  br label %for.body.i

for.body.i:
  %Gen.sroa.0.07.i = phi i64 [ %call.i.i.i.i.i, %for.body.lr.ph.i ], [ %add.i19.i, %exit1 ]
  %cmp.i.i = icmp ult i64 %Gen.sroa.0.07.i, %conv.i.i
  br i1 %cmp.i.i, label %if.then.i.i, label %exit1

if.then.i.i:
  %arrayidx.i17.i = getelementptr inbounds nuw float, ptr addrspace(1) %add.ptr.i, i64 %Gen.sroa.0.07.i
  %arrayidx.ascast.i18.i = addrspacecast ptr addrspace(1) %arrayidx.i17.i to ptr
  %gep = getelementptr float, ptr addrspace(1) %invariant.gep, i64 %Gen.sroa.0.07.i
  %arrayidx.ascast.i.i = addrspacecast ptr addrspace(1) %gep to ptr
  %3 = load float, ptr %arrayidx.ascast.i.i, align 4, !tbaa !12
  store float %3, ptr %arrayidx.ascast.i18.i, align 4, !tbaa !12
  br label %exit1

exit1:
  %add.i19.i = add i64 %Gen.sroa.0.07.i, %call.i.i.i8.i.i
  %cmp6.not.i.i = icmp ult i64 %add.i19.i, %0
  br i1 %cmp6.not.i.i, label %for.body.i, label %exit0, !llvm.loop !16

exit0:
  ret void
}
declare void @llvm.assume(i1 noundef) #1
declare dso_local noundef i64 @_Z28__spirv_GlobalInvocationId_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z20__spirv_GlobalSize_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z22__spirv_GlobalOffset_xv() local_unnamed_addr #2
define weak_odr dso_local ptx_kernel void @_ZTSZZ3runRN4sycl3_V15queueERNS0_6bufferIfLi1ENS0_6detail17aligned_allocatorIfEEvEES8_RNS3_IfLi2ES6_vEEiENKUlRNS0_7handlerEE_clESC_E5Shift(i32 noundef %_arg_n, ptr addrspace(1) noundef align 4 %_arg_out, ptr noundef byval(%"class.sycl::_V1::id") align 8 %_arg_out4, ptr addrspace(1) noundef readonly align 4 %_arg_in, ptr noundef byval(%"class.sycl::_V1::id") align 8 %_arg_in9) local_unnamed_addr #0 comdat !kernel_arg_buffer_location !18 !kernel_arg_runtime_aligned !19 !kernel_arg_exclusive_ptr !19 !sycl_fixed_targets !10 !sycl_kernel_omit_args !20 {
entry:
  %0 = load i64, ptr %_arg_out4, align 8
  %1 = load i64, ptr %_arg_in9, align 8
  %call.i.i.i.i.i = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_xv() #3
  %call.i.i.i8.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_xv() #3
  %call.i.i.i10.i.i = tail call noundef i64 @_Z22__spirv_GlobalOffset_xv() #3
  %cmp.i.i.i = icmp ult i64 %call.i.i.i.i.i, 2147483648
  tail call void @llvm.assume(i1 %cmp.i.i.i)
  %conv.i = sext i32 %_arg_n to i64
  %cmp.i = icmp ult i64 %call.i.i.i.i.i, %conv.i
  br i1 %cmp.i, label %if.then.i, label %exit2

if.then.i:
  %add.ptr.i = getelementptr inbounds nuw float, ptr addrspace(1) %_arg_out, i64 %0, !intel-tbaa !12
  %arrayidx.i39 = getelementptr inbounds nuw float, ptr addrspace(1) %add.ptr.i, i64 %call.i.i.i.i.i
  %arrayidx.ascast.i40 = addrspacecast ptr addrspace(1) %arrayidx.i39 to ptr
  %add.ptr.i33 = getelementptr inbounds nuw float, ptr addrspace(1) %_arg_in, i64 %1, !intel-tbaa !12
  %2 = getelementptr inbounds nuw float, ptr addrspace(1) %add.ptr.i33, i64 %call.i.i.i.i.i
  %arrayidx.i37 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 1
  %arrayidx.ascast.i = addrspacecast ptr addrspace(1) %arrayidx.i37 to ptr
  %3 = load float, ptr %arrayidx.ascast.i, align 4, !tbaa !12
  store float %3, ptr %arrayidx.ascast.i40, align 4, !tbaa !12
  br label %exit2

exit2:
  ret void
}
define weak_odr dso_local ptx_kernel void @_ZTSZZ3runRN4sycl3_V15queueERNS0_6bufferIfLi1ENS0_6detail17aligned_allocatorIfEEvEES8_RNS3_IfLi2ES6_vEEiENKUlRNS0_7handlerEE0_clESC_EUlNS0_7nd_itemILi2EEEE_(ptr addrspace(3) noundef align 4 %_arg_tile, ptr addrspace(1) noundef align 4 %_arg_matrix, ptr noundef byval(%"class.sycl::_V1::range.4") align 8 %_arg_matrix7, ptr noundef byval(%"class.sycl::_V1::id.6") align 8 %_arg_matrix9) local_unnamed_addr #0 comdat !kernel_arg_buffer_location !21 !kernel_arg_runtime_aligned !22 !kernel_arg_exclusive_ptr !22 !sycl_fixed_targets !10 !sycl_kernel_omit_args !23 {
entry:
  %agg.tmp16.sroa.0.sroa.2.0._arg_matrix7.sroa_idx = getelementptr inbounds nuw i64, ptr %_arg_matrix7, i64 1
  %agg.tmp16.sroa.0.sroa.2.0.copyload = load i64, ptr %agg.tmp16.sroa.0.sroa.2.0._arg_matrix7.sroa_idx, align 8
  %agg.tmp17.sroa.0.sroa.0.0.copyload = load i64, ptr %_arg_matrix9, align 8
  %agg.tmp17.sroa.0.sroa.2.0._arg_matrix9.sroa_idx = getelementptr inbounds nuw i64, ptr %_arg_matrix9, i64 1
  %agg.tmp17.sroa.0.sroa.2.0.copyload = load i64, ptr %agg.tmp17.sroa.0.sroa.2.0._arg_matrix9.sroa_idx, align 8
  %mul.i7.i.i.i.i = mul i64 %agg.tmp17.sroa.0.sroa.0.0.copyload, %agg.tmp16.sroa.0.sroa.2.0.copyload
  %0 = getelementptr float, ptr addrspace(1) %_arg_matrix, i64 %agg.tmp17.sroa.0.sroa.2.0.copyload
  %add.ptr.i = getelementptr float, ptr addrspace(1) %0, i64 %mul.i7.i.i.i.i
  %call.i.i.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_yv() #3
  %call.i2.i.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_xv() #3
  %call.i.i.i55.i = tail call noundef i64 @_Z23__spirv_WorkgroupSize_yv() #3
  %call.i2.i.i56.i = tail call noundef i64 @_Z23__spirv_WorkgroupSize_xv() #3
  %call.i.i.i59.i = tail call noundef i64 @_Z23__spirv_NumWorkgroups_yv() #3
  %call.i2.i.i60.i = tail call noundef i64 @_Z23__spirv_NumWorkgroups_xv() #3
  %call.i.i.i63.i = tail call noundef i64 @_Z21__spirv_WorkgroupId_yv() #3
  %call.i2.i.i64.i = tail call noundef i64 @_Z21__spirv_WorkgroupId_xv() #3
  %call.i.i.i67.i = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_yv() #3
  %call.i2.i.i68.i = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_xv() #3
  %call.i.i.i71.i = tail call noundef i64 @_Z27__spirv_LocalInvocationId_yv() #3
  %call.i2.i.i72.i = tail call noundef i64 @_Z27__spirv_LocalInvocationId_xv() #3
  %call.i.i.i75.i = tail call noundef i64 @_Z22__spirv_GlobalOffset_yv() #3
  %call.i2.i.i76.i = tail call noundef i64 @_Z22__spirv_GlobalOffset_xv() #3
  %call.i.i.i.i39 = tail call noundef i64 @_Z27__spirv_LocalInvocationId_yv() #3
  %call.i2.i.i.i40 = tail call noundef i64 @_Z27__spirv_LocalInvocationId_xv() #3
  %cmp.i32 = icmp ult i64 %call.i.i.i.i39, 2147483648
  tail call void @llvm.assume(i1 %cmp.i32)
  %call.i.i.i.i41 = tail call noundef i64 @_Z27__spirv_LocalInvocationId_yv() #3
  %call.i2.i.i.i42 = tail call noundef i64 @_Z27__spirv_LocalInvocationId_xv() #3
  %cmp.i26 = icmp ult i64 %call.i2.i.i.i42, 2147483648
  tail call void @llvm.assume(i1 %cmp.i26)
  %call.i.i.i.i46 = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_yv() #3
  %call.i2.i.i.i47 = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_xv() #3
  %mul.i7.i.i.i.i51 = mul i64 %call.i.i.i.i46, %agg.tmp16.sroa.0.sroa.2.0.copyload
  %1 = getelementptr float, ptr addrspace(1) %add.ptr.i, i64 %call.i2.i.i.i47
  %arrayidx.i52 = getelementptr float, ptr addrspace(1) %1, i64 %mul.i7.i.i.i.i51
  %arrayidx.ascast.i = addrspacecast ptr addrspace(1) %arrayidx.i52 to ptr
  %2 = load float, ptr %arrayidx.ascast.i, align 4, !tbaa !12
  %mul.i = shl nuw nsw i64 %call.i.i.i.i39, 4
  %3 = getelementptr inbounds nuw float, ptr addrspace(3) %_arg_tile, i64 %mul.i
  %arrayidx.i54 = getelementptr inbounds nuw float, ptr addrspace(3) %3, i64 %call.i2.i.i.i42
  %arrayidx.ascast.i55 = addrspacecast ptr addrspace(3) %arrayidx.i54 to ptr
  store float %2, ptr %arrayidx.ascast.i55, align 4, !tbaa !12
  %cmp.i = icmp samesign ult i64 %call.i2.i.i.i42, 8
  br i1 %cmp.i, label %if.then.i, label %exit3

if.then.i:
  %call.i.i.i.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_yv() #3
  %call.i2.i.i.i.i = tail call noundef i64 @_Z20__spirv_GlobalSize_xv() #3
  %call.i.i.i.i33.i = tail call noundef i64 @_Z23__spirv_WorkgroupSize_yv() #3
  %call.i2.i.i.i34.i = tail call noundef i64 @_Z23__spirv_WorkgroupSize_xv() #3
  %call.i.i.i.i37.i = tail call noundef i64 @_Z23__spirv_NumWorkgroups_yv() #3
  %call.i2.i.i.i38.i = tail call noundef i64 @_Z23__spirv_NumWorkgroups_xv() #3
  %call.i.i.i.i41.i = tail call noundef i64 @_Z21__spirv_WorkgroupId_yv() #3
  %call.i2.i.i.i42.i = tail call noundef i64 @_Z21__spirv_WorkgroupId_xv() #3
  tail call void @_Z22__spirv_ControlBarrieriii(i32 noundef 2, i32 noundef 2, i32 noundef 912) #3
  br label %exit3

exit3:
  %mul9.i = shl nuw nsw i64 %call.i2.i.i.i42, 4
  %4 = getelementptr inbounds nuw float, ptr addrspace(3) %_arg_tile, i64 %mul9.i
  %arrayidx.i58 = getelementptr inbounds nuw float, ptr addrspace(3) %4, i64 %call.i.i.i.i39
  %arrayidx.ascast.i59 = addrspacecast ptr addrspace(3) %arrayidx.i58 to ptr
  %5 = load float, ptr %arrayidx.ascast.i59, align 4, !tbaa !12
  %call.i.i.i.i60 = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_yv() #3
  %call.i2.i.i.i61 = tail call noundef i64 @_Z28__spirv_GlobalInvocationId_xv() #3
  %mul.i7.i.i.i.i69 = mul i64 %call.i.i.i.i60, %agg.tmp16.sroa.0.sroa.2.0.copyload
  %6 = getelementptr float, ptr addrspace(1) %add.ptr.i, i64 %call.i2.i.i.i61
  %arrayidx.i70 = getelementptr float, ptr addrspace(1) %6, i64 %mul.i7.i.i.i.i69
  %arrayidx.ascast.i71 = addrspacecast ptr addrspace(1) %arrayidx.i70 to ptr
  store float %5, ptr %arrayidx.ascast.i71, align 4, !tbaa !12
  ret void
}
declare dso_local noundef i64 @_Z27__spirv_LocalInvocationId_yv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z27__spirv_LocalInvocationId_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z28__spirv_GlobalInvocationId_yv() local_unnamed_addr #2
declare dso_local void @_Z22__spirv_ControlBarrieriii(i32 noundef, i32 noundef, i32 noundef) local_unnamed_addr #2
declare dso_local noundef i64 @_Z20__spirv_GlobalSize_yv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z23__spirv_WorkgroupSize_yv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z23__spirv_WorkgroupSize_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z23__spirv_NumWorkgroups_yv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z23__spirv_NumWorkgroups_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z21__spirv_WorkgroupId_yv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z21__spirv_WorkgroupId_xv() local_unnamed_addr #2
declare dso_local noundef i64 @_Z22__spirv_GlobalOffset_yv() local_unnamed_addr #2

declare dso_local spir_func i32 @_Z18__spirv_ocl_printfPU3AS2Kcz(ptr addrspace(2), ...)

attributes #0 = { convergent mustprogress noinline norecurse nounwind "approx-func-fp-math"="true" "denormal-fp-math"="preserve-sign,preserve-sign" "frame-pointer"="all" "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "sycl-module-id"="sycl.cpp" "sycl-optlevel"="2" "target-cpu"="sm_50" "target-features"="+ptx87,+sm_50" "uniform-work-group-size"="true" "unsafe-fp-math"="true" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #2 = { convergent nounwind "approx-func-fp-math"="true" "denormal-fp-math"="preserve-sign,preserve-sign" "frame-pointer"="all" "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_50" "target-features"="+ptx87,+sm_50" "unsafe-fp-math"="true" }
attributes #3 = { convergent nounwind }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!opencl.spir.version = !{!5}
!spirv.Source = !{!6}
!llvm.ident = !{!7}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 7, !"nvvm-reflect-ftz", i32 1}
!2 = !{i32 7, !"nvvm-reflect-prec-sqrt", i32 0}
!3 = !{i32 1, !"sycl-device", i32 1}
!4 = !{i32 7, !"frame-pointer", i32 2}
!5 = !{i32 1, i32 2}
!6 = !{i32 4, i32 100000}
!7 = !{!"Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (2025.3.2.20260112)"}
!8 = !{i32 -1, i32 -1, i32 -1, i32 -1, i32 -1, i32 -1}
!9 = !{i1 false, i1 false, i1 true, i1 false, i1 true, i1 false}
!10 = !{}
!11 = !{i1 false, i1 false, i1 false, i1 true, i1 true, i1 false, i1 false, i1 true, i1 true, i1 false}
!12 = !{!13, !13, i64 0}
!13 = !{!"float", !14, i64 0}
!14 = !{!"omnipotent char", !15, i64 0}
!15 = !{!"Simple C++ TBAA"}
!16 = distinct !{!16, !17}
!17 = !{!"llvm.loop.mustprogress"}
!18 = !{i32 -1, i32 -1, i32 -1, i32 -1, i32 -1}
!19 = !{i1 false, i1 true, i1 false, i1 true, i1 false}
!20 = !{i1 false, i1 false, i1 true, i1 true, i1 false, i1 false, i1 true, i1 true, i1 false}
!21 = !{i32 -1, i32 -1, i32 -1, i32 -1}
!22 = !{i1 true, i1 true, i1 false, i1 false}
!23 = !{i1 false, i1 true, i1 true, i1 true, i1 false, i1 true, i1 false, i1 false}
