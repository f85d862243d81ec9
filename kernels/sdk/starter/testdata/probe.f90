program probe
  use covey
  implicit none
  real(dp) :: x
  integer :: n
  logical :: b
  character(:), allocatable :: s

  do while (next_task())
    call get('x', x)
    call get('n', n, default=7)
    call get('b', b, default=.true.)
    call get('s', s, default='none')
    if (n < 0) call fail(s)
    call put('x', x)
    call put('n', n)
    call put('b', b)
    call put('s', s)
    call put('list', [x, 1.0_dp])
  end do
end program
