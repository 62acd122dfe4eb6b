! Takes either rank's part in the scenario one_message, through the binding that BINDING names.
program partner
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int64
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif

  interface
    integer(c_int) function cuInit(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function retain(context, gpu) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: gpu
    end function
    integer(c_int) function make_current(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function gpu_allocate(address, bytes) bind(c, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function copy(to, from, bytes) bind(c, name='cuMemcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end function
  end interface

  integer, parameter :: bytes = 4 * 1024 * 1024
  integer(int8), pointer, contiguous :: on_gpu(:)
  integer(int64), target, save :: expected(bytes / 8), found(bytes / 8)
  integer(int64) :: seed
  type(c_ptr) :: context, address
  integer :: rank, count, error, i
#if BINDING == 2008
  type(MPI_Status) :: status
  type(MPI_Request) :: request
#else
  integer :: status(MPI_STATUS_SIZE), request
#endif

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (cuInit(0) /= 0) error stop 'no driver'
  if (retain(context, rank) /= 0) error stop 'no context'
  if (make_current(context) /= 0) error stop 'no context'
  if (gpu_allocate(address, int(bytes, c_size_t)) /= 0) error stop 'no memory'
  call c_f_pointer(address, on_gpu, [bytes])

  seed = 1
  do i = 1, size(expected)
    seed = seed * 6364136223846793005_int64 + 1442695040888963407_int64
    expected(i) = ieor(seed, shiftr(seed, 32))
  end do

  if (rank == 0) then
    if (copy(address, c_loc(expected), int(bytes, c_size_t)) /= 0) error stop 'no copy'
    call MPI_Send(on_gpu, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, error)
  else
    call MPI_Irecv(on_gpu, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, status, error)
    call MPI_Get_count(status, MPI_BYTE, count, error)
    if (copy(c_loc(found), address, int(bytes, c_size_t)) /= 0) error stop 'no copy'
    if (count /= bytes .or. any(found /= expected)) error stop 'wrong message'
  end if
  call MPI_Finalize(error)
end program
