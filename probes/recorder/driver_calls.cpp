#include "recorder/driver_calls.h"

#include <cupti.h>

#include "recorder/cuda_13.h"
#include "recorder/launch_calls.h"

namespace gpudiag::recorder {
namespace {

using format::AllocationKind;

std::uint64_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
std::uint64_t address(CUdeviceptr pointer) { return pointer; }

template <typename Node>
Request graph_node(const Node* node) {
  if (node == nullptr) return {};
  return LaunchRequest{
      .function = node->func != nullptr ? node->func : reinterpret_cast<CUfunction>(node->kern),
      .grid = {node->gridDimX, node->gridDimY, node->gridDimZ},
      .block = {node->blockDimX, node->blockDimY, node->blockDimZ},
      .shared_bytes = node->sharedMemBytes,
      .arguments = node->kernelParams,
      .extra = node->extra,
      .node = true};
}

Request node_of_any_type(const CUgraphNodeParams* node) {
  return node != nullptr && node->type == CU_GRAPH_NODE_TYPE_KERNEL ? graph_node(&node->kernel) : Request();
}

Request decode_graph_node(std::uint32_t id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2:
      return graph_node(as<cuGraphAddKernelNode_v2_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode:
      return node_of_any_type(as<cuGraphAddNode_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2:
      return node_of_any_type(as<cuGraphAddNode_v2_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetParams:
      return node_of_any_type(as<cuGraphNodeSetParams_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams:
      return node_of_any_type(as<cuGraphExecNodeSetParams_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams_v2:
      return graph_node(as<cuGraphKernelNodeSetParams_v2_params>(parameters).nodeParams);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2:
      return graph_node(as<cuGraphExecKernelNodeSetParams_v2_params>(parameters).nodeParams);
    default:
      return {};
  }
}

Request decode_copy(std::uint32_t id, const void* parameters) {
  switch (id) {
    // The asynchronous variants add a stream after the same three parameters.
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2_ptsz: {
      const auto& p = as<cuMemcpyDtoH_v2_params>(parameters);
      const bool per_thread = id == CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds;
      const bool waits = (per_thread || id == CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2) && p.ByteCount != 0;
      return CopyRequest{address(p.dstHost), p.srcDevice, p.ByteCount,
                         waits ? named_stream(nullptr, per_thread) : nullptr};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2_ptsz: {
      const auto& p = as<cuMemcpyHtoD_v2_params>(parameters);
      return CopyRequest{p.dstDevice, address(p.srcHost), p.ByteCount};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoDAsync_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoDAsync_v2_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync_ptsz: {
      const auto& p = as<cuMemcpy_params>(parameters);
      return CopyRequest{p.dst, p.src, p.ByteCount};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeer:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeer_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeerAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeerAsync_ptsz: {
      const auto& p = as<cuMemcpyPeer_params>(parameters);
      return CopyRequest{p.dstDevice, p.srcDevice, p.ByteCount};
    }
    default:
      return {};
  }
}

Request decode_allocation(std::uint32_t id, const void* parameters, bool succeeded) {
  const auto output = [&](const auto* pointer) { return succeeded ? address(*pointer) : 0; };
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged: {
      const auto& p = as<cuMemAlloc_v2_params>(parameters);
      const AllocationKind kind =
          id == CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2 ? AllocationKind::kDevice : AllocationKind::kManaged;
      return AllocationRequest{kind, output(p.dptr), p.bytesize};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& p = as<cuMemAllocPitch_v2_params>(parameters);
      return AllocationRequest{AllocationKind::kDevice, output(p.dptr),
                               (succeeded ? *p.pPitch : p.WidthInBytes) * p.Height};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz: {
      const auto& p = as<cuMemAllocAsync_params>(parameters);
      return AllocationRequest{AllocationKind::kStreamOrdered, output(p.dptr), p.bytesize};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2:
      return AllocationRequest{AllocationKind::kMapped,
                               output(as<cuIpcOpenMemHandle_v2_params>(parameters).pdptr), 0};
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate:
      return AllocationRequest{AllocationKind::kMapped, 0, as<cuMemCreate_params>(parameters).size};
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap: {
      const auto& p = as<cuMemMap_params>(parameters);
      return AllocationRequest{AllocationKind::kMapped, p.ptr, p.size};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2: {
      const auto& p = as<cuMemAllocHost_v2_params>(parameters);
      return AllocationRequest{AllocationKind::kPinnedHost, output(p.pp), p.bytesize};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2: {
      const auto& p = as<cuMemHostRegister_v2_params>(parameters);
      return AllocationRequest{AllocationKind::kPinnedHost, address(p.p), p.bytesize};
    }
    default:
      return {};
  }
}

Request decode_free(std::uint32_t id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuIpcCloseMemHandle:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz:
      return FreeRequest{as<cuMemFree_v2_params>(parameters).dptr};
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost:
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister:
      return FreeRequest{address(as<cuMemFreeHost_params>(parameters).p)};
    case CUPTI_DRIVER_TRACE_CBID_cuMemUnmap:
      return FreeRequest{as<cuMemUnmap_params>(parameters).ptr, as<cuMemUnmap_params>(parameters).size};
    default:
      return {};
  }
}

// Of a call that has succeeded.
Request decode_lookup(std::uint32_t id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction: {
      const auto& p = as<cuModuleGetFunction_params>(parameters);
      return LookupRequest{*p.hfunc, p.name};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetKernel: {
      const auto& p = as<cuLibraryGetKernel_params>(parameters);
      return LookupRequest{reinterpret_cast<CUfunction>(*p.pKernel), p.name};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction: {
      const auto& p = as<cuKernelGetFunction_params>(parameters);
      return LookupRequest{.function = *p.pFunc, .same_as = reinterpret_cast<CUfunction>(p.kernel)};
    }
    default:
      return {};
  }
}

Request decode_wait(std::uint32_t id, const void* parameters) {
  const auto stream = [&](bool per_thread) {
    return WaitRequest{named_stream(as<cuStreamSynchronize_params>(parameters).hStream, per_thread)};
  };
  switch (id) {
    // A query that succeeds says as much as a wait.
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamQuery:
      return stream(false);
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamQuery_ptsz:
      return stream(true);
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2:
      return WaitRequest{.context = as<cuCtxSynchronize_v2_params>(parameters).ctx};
    default:
      return {};
  }
}

Request decode_capture(std::uint32_t id) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz:
      return CaptureRequest{.begins = true};
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz:
      return CaptureRequest{.begins = false};
    default:
      return {};
  }
}

[[gnu::noinline]] Request decode_other_call(std::uint32_t id, const void* parameters) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit &&
      as<cuCtxSetLimit_params>(parameters).limit == CU_LIMIT_PRINTF_FIFO_SIZE) {
    return PrintfLimitRequest{};
  }
  Request request = decode_copy(id, parameters);
  if (request.index() == 0) request = decode_graph_node(id, parameters);
  if (request.index() == 0) request = decode_allocation(id, parameters, false);
  if (request.index() == 0) request = decode_free(id, parameters);
  if (request.index() == 0) request = decode_wait(id, parameters);
  if (request.index() == 0) request = decode_capture(id);
  return request;
}

}  // namespace

[[gnu::hot, gnu::flatten]] Request decode_call(std::uint32_t callback_id, const void* parameters) {
  if (callback_id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize) return WaitRequest{};
  if (parameters == nullptr) return {};
  return is_launch(callback_id) ? decode_launch(callback_id, parameters)
                                : decode_other_call(callback_id, parameters);
}

Request DriverCall::request_with_outputs() const {
  if (std::holds_alternative<AllocationRequest>(request))
    return decode_allocation(callback_id, parameters, true);
  return request.index() == 0 && parameters != nullptr ? decode_lookup(callback_id, parameters) : request;
}

}  // namespace gpudiag::recorder
