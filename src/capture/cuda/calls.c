#include "capture/cuda/calls.h"

#define GRID "grid_x:u4 grid_y:u4 grid_z:u4 block_x:u4 block_y:u4 block_z:u4"
#define COPY "destination:p source:p size_bytes:u"
#define COPY_2D "destination:p destination_pitch:u source:p source_pitch:u width_bytes:u height:u direction:u4"
#define FILL_2D "destination:p destination_pitch:u _4 width_bytes:u height:u"
#define FILL_ITEMS "destination:p _4 items:u"
#define PEER_COPY "destination:p _ source:p _ size_bytes:u"

enum { LAUNCH = GW_CUDA_ENQUEUES | GW_CUDA_LAUNCHES, COMMAND = GW_CUDA_ENQUEUES };
enum { CAPTURE = GW_CUDA_BEGINS_CAPTURE | GW_CUDA_USES_GRAPH };

static const struct gw_cuda_row runtime_rows[] = {
    {"cudaLaunchKernel", LAUNCH, "! " GRID " _ shared_bytes:u stream:Q"},
    {"cudaLaunchCooperativeKernel", LAUNCH, "! " GRID " _ shared_bytes:u stream:Q"},
    {"cudaLaunchKernelExC", LAUNCH, "{ " GRID " shared_bytes:u stream:Q } !"},
    {"cudaGraphLaunch", COMMAND | GW_CUDA_USES_GRAPH, "graph:B stream:Q"},
    {"cudaLaunchHostFunc", 0, "stream:Q"},
    {"cudaStreamAddCallback", 0, "stream:Q"},

    {"cudaMemcpy", COMMAND, COPY " direction:u4"},
    {"cudaMemcpyAsync", COMMAND, COPY " direction:u4 stream:Q"},
    {"cudaMemcpyToSymbol", COMMAND, "symbol:p source:p size_bytes:u offset:u direction:u4"},
    {"cudaMemcpyToSymbolAsync", COMMAND, "symbol:p source:p size_bytes:u offset:u direction:u4 stream:Q"},
    {"cudaMemcpyFromSymbol", COMMAND, "destination:p symbol:p size_bytes:u offset:u direction:u4"},
    {"cudaMemcpyFromSymbolAsync", COMMAND, "destination:p symbol:p size_bytes:u offset:u direction:u4 stream:Q"},
    {"cudaMemcpyPeer", COMMAND, "destination:p _4 source:p _4 size_bytes:u"},
    {"cudaMemcpyPeerAsync", COMMAND, "destination:p _4 source:p _4 size_bytes:u stream:Q"},
    {"cudaMemcpy2D", COMMAND, COPY_2D},
    {"cudaMemcpy2DAsync", COMMAND, COPY_2D " stream:Q"},
    {"cudaMemcpyToArrayAsync", COMMAND, "_ _ _ _ _ direction:u4 stream:Q"},
    {"cudaMemcpyFromArrayAsync", COMMAND, "_ _ _ _ _ direction:u4 stream:Q"},
    {"cudaMemcpy2DToArrayAsync", COMMAND, "_ _ _ _ _ _ _ direction:u4 stream:Q"},
    {"cudaMemcpy2DFromArrayAsync", COMMAND, "_ _ _ _ _ _ _ direction:u4 stream:Q"},
    {"cudaMemcpy3DAsync", COMMAND, "_ stream:Q"},
    {"cudaMemcpy3DPeerAsync", COMMAND, "_ stream:Q"},
    {"cudaMemcpyBatchAsync_v12080", COMMAND, "_ _ _ _ _ _ _ _ stream:Q"},
    {"cudaMemcpyBatchAsync_v13000", COMMAND, "_ _ _ _ _ _ _ stream:Q"},
    {"cudaMemcpy3DBatchAsync_v12080", COMMAND, "_ _ _ _ stream:Q"},
    {"cudaMemcpy3DBatchAsync_v13000", COMMAND, "_ _ _ stream:Q"},
    {"cudaMemset", COMMAND, "destination:p _4 size_bytes:u"},
    {"cudaMemsetAsync", COMMAND, "destination:p _4 size_bytes:u stream:Q"},
    {"cudaMemset2D", COMMAND, FILL_2D},
    {"cudaMemset2DAsync", COMMAND, FILL_2D " stream:Q"},
    {"cudaMemset3DAsync", COMMAND, "_ _ _ _ _4 _ _ _ stream:Q"},
    {"cudaMemPrefetchAsync_v8000", COMMAND, "address:p size_bytes:u _4 stream:Q"},
    {"cudaMemPrefetchAsync_v12020", COMMAND, "address:p size_bytes:u _4 _4 _4 stream:Q"},

    {"cudaMalloc", 0, "> size_bytes:u"},
    {"cudaMallocPitch", 0, "> _ width_bytes:u height:u"},
    {"cudaMallocManaged", 0, "> size_bytes:u flags:x4"},
    {"cudaMallocAsync", 0, "> size_bytes:u stream:Q"},
    {"cudaMallocFromPoolAsync", 0, "> size_bytes:u _ stream:Q"},
    {"cudaMallocHost", 0, "> size_bytes:u"},
    {"cudaHostAlloc", 0, "> size_bytes:u flags:x4"},
    {"cudaHostRegister", 0, "address:p size_bytes:u flags:x4"},
    {"cudaHostUnregister", 0, "address:p"},
    {"cudaFree", 0, "address:p"},
    {"cudaFreeAsync", 0, "address:p stream:Q"},
    {"cudaFreeHost", 0, "address:p"},

    {"cudaStreamCreate", 0, ">"},
    {"cudaStreamCreateWithFlags", 0, "> flags:x4"},
    {"cudaStreamCreateWithPriority", 0, "> flags:x4 priority:i4"},
    {"cudaStreamDestroy", 0, "stream:Q"},
    {"cudaStreamSynchronize", 0, "stream:Q"},
    {"cudaStreamQuery", GW_CUDA_POLLS, "stream:Q"},
    {"cudaStreamWaitEvent", 0, "stream:Q event:E"},
    {"cudaStreamBeginCapture", CAPTURE, "stream:Q"},
    {"cudaStreamBeginCaptureToGraph", CAPTURE, "stream:Q"},
    {"cudaStreamEndCapture", GW_CUDA_ENDS_CAPTURE, "stream:Q"},
    {"cudaEventCreate", 0, ">"},
    {"cudaEventCreateWithFlags", 0, "> flags:x4"},
    {"cudaEventDestroy", 0, "event:E"},
    {"cudaEventRecord", 0, "event:E stream:Q"},
    {"cudaEventRecordWithFlags", 0, "event:E stream:Q"},
    {"cudaEventSynchronize", 0, "event:E"},
    {"cudaEventQuery", GW_CUDA_POLLS, "event:E"},
    {"cudaEventElapsedTime", GW_CUDA_POLLS, "_ start_event:E event:E"},

    {"cudaSetDevice", 0, "device:u4"},
    {"cudaDeviceReset", GW_CUDA_UNLOADS_CODE, ""},
    {"cudaFuncGetAttributes", GW_CUDA_ASKS_OF_KERNEL, "_ !"},
    {"cudaGetDeviceProperties", 0, ""},
    {"cudaGetLastError", GW_CUDA_QUIET | GW_CUDA_READS_ERROR, ""},
    {"cudaPeekAtLastError", GW_CUDA_QUIET | GW_CUDA_READS_ERROR, ""},
    {"cudaGetDevice", GW_CUDA_IGNORED, ""},
    {"cudaGetErrorName", GW_CUDA_IGNORED, ""}, /* these three return no status */
    {"cudaGetErrorString", GW_CUDA_IGNORED, ""},
    {"cudaCreateChannelDesc", GW_CUDA_IGNORED, ""},
    {"cudaDeviceGetAttribute", GW_CUDA_IGNORED, ""},
    {"cudaStreamIsCapturing", GW_CUDA_IGNORED, ""},
    {"cudaThreadExchangeStreamCaptureMode", GW_CUDA_IGNORED, ""},
    {0},
};

static const struct gw_cuda_row driver_rows[] = {
    {"cuLaunchKernel", LAUNCH, "! " GRID " shared_bytes:u4 stream:Q @"},
    {"cuLaunchCooperativeKernel", LAUNCH, "! " GRID " shared_bytes:u4 stream:Q @"},
    {"cuLaunchKernelEx", LAUNCH, "{ " GRID " shared_bytes:u4 stream:Q } ! @"},
    {"cuGraphLaunch", COMMAND | GW_CUDA_USES_GRAPH, "graph:B stream:Q"},
    {"cuLaunchHostFunc", 0, "stream:Q"},
    {"cuStreamAddCallback", 0, "stream:Q"},
    {"cuStreamWaitValue32_v2", 0, "stream:Q address:p"},
    {"cuStreamWaitValue64_v2", 0, "stream:Q address:p"},

    {"cuMemcpy", COMMAND, COPY},
    {"cuMemcpyAsync", COMMAND, COPY " stream:Q"},
    {"cuMemcpyHtoD_v2", COMMAND, COPY},
    {"cuMemcpyDtoH_v2", COMMAND, COPY},
    {"cuMemcpyDtoD_v2", COMMAND, COPY},
    {"cuMemcpyHtoDAsync_v2", COMMAND, COPY " stream:Q"},
    {"cuMemcpyDtoHAsync_v2", COMMAND, COPY " stream:Q"},
    {"cuMemcpyDtoDAsync_v2", COMMAND, COPY " stream:Q"},
    {"cuMemcpyHtoAAsync_v2", COMMAND, "_ _ source:p size_bytes:u stream:Q"},
    {"cuMemcpyAtoHAsync_v2", COMMAND, "destination:p _ _ size_bytes:u stream:Q"},
    {"cuMemcpyPeer", COMMAND, PEER_COPY},
    {"cuMemcpyPeerAsync", COMMAND, PEER_COPY " stream:Q"},
    {"cuMemcpy2DAsync_v2", COMMAND, "_ stream:Q"},
    {"cuMemcpy3DAsync_v2", COMMAND, "_ stream:Q"},
    {"cuMemcpy3DPeerAsync", COMMAND, "_ stream:Q"},
    {"cuMemcpyBatchAsync", COMMAND, "_ _ _ _ _ _ _ _ stream:Q"},
    {"cuMemcpyBatchAsync_v2", COMMAND, "_ _ _ _ _ _ _ stream:Q"},
    {"cuMemcpy3DBatchAsync", COMMAND, "_ _ _ _ stream:Q"},
    {"cuMemcpy3DBatchAsync_v2", COMMAND, "_ _ _ stream:Q"},
    {"cuMemsetD8_v2", COMMAND, FILL_ITEMS},
    {"cuMemsetD16_v2", COMMAND, FILL_ITEMS},
    {"cuMemsetD32_v2", COMMAND, FILL_ITEMS},
    {"cuMemsetD8Async", COMMAND, FILL_ITEMS " stream:Q"},
    {"cuMemsetD16Async", COMMAND, FILL_ITEMS " stream:Q"},
    {"cuMemsetD32Async", COMMAND, FILL_ITEMS " stream:Q"},
    {"cuMemsetD2D8Async", COMMAND, "_ _ _4 _ _ stream:Q"},
    {"cuMemsetD2D16Async", COMMAND, "_ _ _4 _ _ stream:Q"},
    {"cuMemsetD2D32Async", COMMAND, "_ _ _4 _ _ stream:Q"},
    {"cuMemPrefetchAsync", COMMAND, "address:p size_bytes:u _4 stream:Q"},
    {"cuMemPrefetchAsync_v2", COMMAND, "address:p size_bytes:u _4 _4 _4 stream:Q"},

    {"cuMemAlloc_v2", 0, "> size_bytes:u"},
    {"cuMemAllocPitch_v2", 0, "> _ width_bytes:u height:u"},
    {"cuMemAllocManaged", 0, "> size_bytes:u flags:x4"},
    {"cuMemAllocAsync", 0, "> size_bytes:u stream:Q"},
    {"cuMemAllocFromPoolAsync", 0, "> size_bytes:u _ stream:Q"},
    {"cuMemAllocHost_v2", 0, "> size_bytes:u"},
    {"cuMemHostAlloc", 0, "> size_bytes:u flags:x4"},
    {"cuMemHostRegister_v2", 0, "address:p size_bytes:u flags:x4"},
    {"cuMemHostUnregister", 0, "address:p"},
    {"cuMemFree_v2", 0, "address:p"},
    {"cuMemFreeAsync", 0, "address:p stream:Q"},
    {"cuMemFreeHost", 0, "address:p"},

    {"cuStreamCreate", 0, "> flags:x4"},
    {"cuStreamCreateWithPriority", 0, "> flags:x4 priority:i4"},
    {"cuStreamDestroy_v2", 0, "stream:Q"},
    {"cuStreamSynchronize", 0, "stream:Q"},
    {"cuStreamQuery", GW_CUDA_POLLS, "stream:Q"},
    {"cuStreamWaitEvent", 0, "stream:Q event:E"},
    {"cuStreamBeginCapture_v2", CAPTURE, "stream:Q"},
    {"cuStreamBeginCaptureToGraph", CAPTURE, "stream:Q"},
    {"cuStreamEndCapture", GW_CUDA_ENDS_CAPTURE, "stream:Q"},
    {"cuEventCreate", 0, "> flags:x4"},
    {"cuEventDestroy_v2", 0, "event:E"},
    {"cuEventRecord", 0, "event:E stream:Q"},
    {"cuEventRecordWithFlags", 0, "event:E stream:Q"},
    {"cuEventSynchronize", 0, "event:E"},
    {"cuEventQuery", GW_CUDA_POLLS, "event:E"},
    {"cuEventElapsedTime", GW_CUDA_POLLS, "_ start_event:E event:E"},
    {"cuEventElapsedTime_v2", GW_CUDA_POLLS, "_ start_event:E event:E"},

    {"cuCtxCreate_v2", GW_CUDA_MAKES_CONTEXT, ">"},
    {"cuCtxCreate_v3", GW_CUDA_MAKES_CONTEXT, ">"},
    {"cuCtxCreate_v4", GW_CUDA_MAKES_CONTEXT, ">"},
    {"cuDevicePrimaryCtxRetain", GW_CUDA_MAKES_CONTEXT, "> device:u4"},
    {"cuCtxSynchronize_v2", 0, "of_context:C"},
    {"cuCtxDestroy_v2", GW_CUDA_UNLOADS_CODE, "of_context:C"},
    {"cuCtxDetach", GW_CUDA_UNLOADS_CODE, "of_context:C"},
    {"cuDevicePrimaryCtxRelease_v2", GW_CUDA_UNLOADS_CODE, "device:u4"},
    {"cuDevicePrimaryCtxReset_v2", GW_CUDA_UNLOADS_CODE, "device:u4"},
    {"cuModuleGetFunction", GW_CUDA_LOADS_CODE, ""},
    {"cuLibraryGetModule", GW_CUDA_LOADS_CODE, ""},
    {"cuFuncLoad", GW_CUDA_LOADS_CODE, ""},
    {"cuCtxPushCurrent_v2", GW_CUDA_IGNORED, ""}, /* each call says which context was current */
    {"cuCtxPopCurrent_v2", GW_CUDA_IGNORED, ""},
    {"cuCtxSetCurrent", GW_CUDA_IGNORED, ""},
    {"cuDeviceTotalMem_v2", GW_CUDA_IGNORED, ""},
    {"cuStreamIsCapturing", GW_CUDA_IGNORED, ""},
    {"cuThreadExchangeStreamCaptureMode", GW_CUDA_IGNORED, ""},
    {0},
};

/* For the calls without a row, by a part of their name. The first match counts. */
static const struct {
    const char *part;
    unsigned runtime_traits, driver_traits;
} families[] = {
    {"__cuda", GW_CUDA_IGNORED, GW_CUDA_IGNORED},
    {"StreamGet", GW_CUDA_IGNORED, GW_CUDA_IGNORED},
    {"EntryPoint", GW_CUDA_IGNORED, GW_CUDA_IGNORED},
    {"Get", GW_CUDA_QUIET, GW_CUDA_IGNORED},
    {"Occupancy", GW_CUDA_QUIET, GW_CUDA_IGNORED},
    {"TensorMap", GW_CUDA_IGNORED, GW_CUDA_IGNORED},
    {"Graph", GW_CUDA_USES_GRAPH, GW_CUDA_USES_GRAPH},
    {"Memcpy", COMMAND, COMMAND},
    {"Memset", COMMAND, COMMAND},
    {"Unload", GW_CUDA_UNLOADS_CODE, GW_CUDA_UNLOADS_CODE},
    {"ModuleLoad", GW_CUDA_LOADS_CODE, GW_CUDA_LOADS_CODE},
    {"LibraryLoad", GW_CUDA_LOADS_CODE, GW_CUDA_LOADS_CODE},
};

struct gw_cuda_row gw_cuda_find_row(const char *name, bool is_runtime)
{
    for (const struct gw_cuda_row *row = is_runtime ? runtime_rows : driver_rows; row->name; row++) {
        size_t length = strlen(row->name);
        if (strncmp(name, row->name, length) == 0 && (!name[length] || (is_runtime && name[length] == '_')))
            return *row;
    }
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (strstr(name, families[i].part))
            return (struct gw_cuda_row){NULL, is_runtime ? families[i].runtime_traits : families[i].driver_traits, ""};
    return (struct gw_cuda_row){NULL, 0, ""};
}
