#pragma once

namespace plait::mpi {

// Ends the process if it has loaded another MPI than the one that this library was built for.
void refuse_foreign_mpi();

// Collective over MPI_COMM_WORLD, just after MPI_Init. Turns the hook on until MPI_Finalize, if it can be of
// use.
void start_hook();

}  // namespace plait::mpi
