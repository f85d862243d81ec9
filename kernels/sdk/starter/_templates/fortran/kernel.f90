program throw
  use covey
  implicit none
  real(dp), parameter :: pi = acos(-1.0_dp)
  real(dp) :: speed, angle, gravity, flight

  ! Each pass computes one task. Parameters are real(dp), integer, logical or
  ! text, and an output may also be an array of real(dp).
  do while (next_task())
    call get('speed', speed)
    call get('angle', angle)
    call get('gravity', gravity, default=9.81_dp)
    if (angle < 0) call fail('the ball is thrown into the ground')
    if (failed()) cycle

    flight = 2 * speed * sin(angle * pi / 180) / gravity
    call put('distance', speed * cos(angle * pi / 180) * flight)
    call put('flight_time', flight)
  end do
end program
