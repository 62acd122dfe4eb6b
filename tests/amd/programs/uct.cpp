// A get and a put of ROCm memory through the transport, by UCT's own API: conda-forge's UCP knows no such
// memory.
#include <cuda.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define MUST(condition) \
  if (const bool held = (condition); !held) return std::fprintf(stderr, "failed: %s\n", #condition), 1

namespace {

constexpr std::size_t kBytes = 32 << 20;

uct_component_h find_component() {
  uct_component_h* components = nullptr;
  unsigned count = 0;
  uct_query_components(&components, &count);
  for (unsigned index = 0; index < count; ++index) {
    uct_component_attr_t attributes{.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    uct_component_query(components[index], &attributes);
    if (std::strcmp(attributes.name, "plait") == 0) return components[index];
  }
  return nullptr;
}

CUdeviceptr buffer_on(int device, unsigned char value) {
  CUcontext context = nullptr;
  CUdeviceptr address = 0;
  cuCtxCreate(&context, 0, device);
  cuMemAlloc(&address, kBytes);
  cuMemsetD8(address, value, kBytes);
  cuCtxSynchronize();
  return address;
}

bool holds(CUdeviceptr address, unsigned char value) {
  std::vector<unsigned char> bytes(kBytes);
  return cuMemcpyDtoH(bytes.data(), address, kBytes) == CUDA_SUCCESS && bytes == std::vector(kBytes, value);
}

}  // namespace

int main() {
  MUST(ucp_get_version_string() != nullptr);  // the plugin finds its UCX through libucp
  uct_component_h component = find_component();
  uct_md_config_t* domain_config = nullptr;
  uct_md_h domain = nullptr;
  uct_md_attr_t facts{};
  MUST(component != nullptr && uct_md_config_read(component, nullptr, nullptr, &domain_config) == UCS_OK);
  MUST(uct_md_open(component, "plait", domain_config, &domain) == UCS_OK &&
       uct_md_query(domain, &facts) == UCS_OK);
  MUST(facts.cap.reg_mem_types == UCS_BIT(UCS_MEMORY_TYPE_ROCM));

  ucs_async_context_t* async = nullptr;
  uct_worker_h worker = nullptr;
  uct_iface_config_t* config = nullptr;
  uct_iface_h interface = nullptr;
  uct_iface_params_t parameters{.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
                                .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                                .mode = {.device = {"plait", "plait"}}};
  MUST(ucs_async_context_create(UCS_ASYNC_MODE_POLL, &async) == UCS_OK);
  MUST(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker) == UCS_OK);
  MUST(uct_md_iface_config_read(domain, "plait", nullptr, nullptr, &config) == UCS_OK);
  MUST(uct_iface_open(domain, worker, &parameters, config, &interface) == UCS_OK);
  std::vector<char> address(64);
  uct_ep_h endpoint = nullptr;
  const uct_ep_params_t peer{.field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_IFACE_ADDR,
                             .iface = interface,
                             .iface_addr = reinterpret_cast<uct_iface_addr_t*>(address.data())};
  MUST(uct_ep_create(&peer, &endpoint) == UCS_OK);

  const CUdeviceptr remote = buffer_on(0, 1);
  const CUdeviceptr local = buffer_on(1, 0);
  uct_mem_h registration = nullptr;
  std::vector<char> packed(facts.rkey_packed_size);
  uct_rkey_bundle_t key{};
  MUST(uct_md_mem_reg(domain, reinterpret_cast<void*>(remote), kBytes, UCT_MD_MEM_ACCESS_RMA,
                      &registration) == UCS_OK);
  MUST(uct_md_mkey_pack(domain, registration, packed.data()) == UCS_OK);
  MUST(uct_rkey_unpack(component, packed.data(), &key) == UCS_OK);

  const uct_iov_t piece{reinterpret_cast<void*>(local), kBytes, nullptr, 0, 1};
  for (const auto start : {uct_ep_get_zcopy, uct_ep_put_zcopy}) {
    uct_completion_t completion{[](uct_completion_t*) {}, 1, UCS_OK};
    MUST(start(endpoint, &piece, 1, remote, key.rkey, &completion) == UCS_INPROGRESS);
    while (completion.count > 0) uct_worker_progress(worker);
    MUST(completion.status == UCS_OK && (start == uct_ep_get_zcopy ? holds(local, 1) : holds(remote, 2)));
    MUST(cuMemsetD8(local, 2, kBytes) == CUDA_SUCCESS && cuCtxSynchronize() == CUDA_SUCCESS);
  }
}
