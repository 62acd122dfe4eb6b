// Opens each libucp named, privately as a Python module would, and makes a worker with it. Prints a line for
// each: its version, and whether the worker has Plait.
#include <dlfcn.h>
#include <ucp/api/ucp.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CALL(function) reinterpret_cast<decltype(&(function))>(dlsym(libucp, #function))

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    void* libucp = dlopen(argv[index], RTLD_NOW | RTLD_LOCAL);
    if (libucp == nullptr) return std::puts(dlerror());
    const ucp_params_t wanted{.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t defaults{};
    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
    if (CALL(ucp_init_version)(1, 18, &wanted, nullptr, &context) != UCS_OK ||
        CALL(ucp_worker_create)(context, &defaults, &worker) != UCS_OK) {
      return 1;
    }

    char* description = nullptr;
    std::size_t length = 0;
    std::FILE* stream = open_memstream(&description, &length);
    CALL(ucp_context_print_info)(context, stream);
    std::fclose(stream);
    std::printf("%.4s %s\n", CALL(ucp_get_version_string)(),
                std::strstr(description, "plait/plait") != nullptr ? "with Plait" : "alone");
    std::free(description);
    CALL(ucp_worker_destroy)(worker);
    CALL(ucp_cleanup)(context);
  }
}
