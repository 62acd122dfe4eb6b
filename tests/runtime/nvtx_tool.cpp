// A profiler that NVTX loads. It prints each range to standard error.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cinttypes>
#include <cstdio>

namespace {

nvtxDomainHandle_t create_domain(const char* name) {
  std::fprintf(stderr, "domain %s\n", name);
  return nullptr;
}

nvtxRangeId_t begin_range(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* range) {
  static nvtxRangeId_t count = 0;
  std::fprintf(stderr, "begin %" PRIu64 " %s %" PRIu64 "\n", ++count, range->message.ascii,
               range->payload.ullValue);
  return count;
}

void end_range(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  std::fprintf(stderr, "end %" PRIu64 "\n", id);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t tables) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  *table[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *table[NVTX_CBID_CORE2_DomainRangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(begin_range);
  *table[NVTX_CBID_CORE2_DomainRangeEnd] = reinterpret_cast<NvtxFunctionPointer>(end_range);
  return 1;
}
