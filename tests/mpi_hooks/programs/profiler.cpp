// A PMPI tool that counts a few calls. With PROFILER_SKIPS_AHEAD set, it looks MPI_Recv up by RTLD_NEXT.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

namespace {

int sends = 0;
int receives = 0;
int others = 0;

}  // namespace

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status* status) {
  ++receives;
  const auto next = std::getenv("PROFILER_SKIPS_AHEAD") == nullptr
                        ? PMPI_Recv
                        : reinterpret_cast<decltype(&PMPI_Recv)>(dlsym(RTLD_NEXT, "PMPI_Recv"));
  return next(buffer, count, type, from, tag, comm, status);
}

int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  ++others;
  return PMPI_Test(request, done, status);
}

int MPI_Finalize() {
  std::printf("profiler: %d sends, %d receives, %d others\n", sends, receives, others);
  return PMPI_Finalize();
}
