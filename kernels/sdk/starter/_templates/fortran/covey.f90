! Covey's line protocol: a JSON object of parameters in, and one of outputs out.
! Standard output carries the answers, so print to error_unit.
module covey
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit, input_unit, output_unit, iostat_eor
  implicit none
  private
  public :: dp, error_unit, next_task, get, put, fail, failed

  interface get
    module procedure get_real, get_integer, get_logical, get_text
  end interface
  interface put
    module procedure put_real, put_integer, put_logical, put_text, put_array
  end interface

  character(:), allocatable :: line, answer
  logical :: has_failed

contains

  ! Sends the last task's answer, and reads the next task if there is one.
  logical function next_task()
    character(4096) :: piece
    integer :: status, length
    if (allocated(answer)) then
      write (output_unit, '(3a)') '{', answer(2:), '}'
      flush (output_unit)
    end if
    line = ''
    answer = ''
    has_failed = .false.
    do
      read (input_unit, '(a)', advance='no', size=length, iostat=status) piece
      line = line // piece(:length)
      if (status /= 0) exit
    end do
    next_task = status == iostat_eor
  end function

  ! Makes the task's first such message its error.
  subroutine fail(message)
    character(*), intent(in) :: message
    if (.not. has_failed) answer = ',"error":' // quoted(message)
    has_failed = .true.
  end subroutine

  logical function failed()
    failed = has_failed
  end function

  ! Finds a parameter's value, without any quotes. A missing one fails the task unless it has a default.
  logical function found(name, text, has_default)
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: text
    logical, intent(in) :: has_default
    character(:), allocatable :: key
    integer :: at
    at = 1
    found = .false.
    do while (.not. found .and. index(line(at:), '"') > 0)
      at = at + index(line(at:), '"') - 1
      call unquote(at, key)
      at = at + verify(line(at:), ' :') - 1
      if (line(at:at) == '"') then
        call unquote(at, text)
        found = key == name
      else
        text = line(at:at + scan(line(at:), ' ,}') - 2)
        found = key == name .and. text /= 'null'
      end if
    end do
    if (.not. (found .or. has_default)) call fail(name // ' is missing')
  end function

  ! Reads the JSON string that starts at line(at:), and moves past it.
  subroutine unquote(at, text)
    integer, intent(inout) :: at
    character(:), allocatable, intent(out) :: text
    character(*), parameter :: meanings = '"\/' // achar(8) // achar(12) // achar(10) // achar(13) // achar(9)
    integer :: code
    text = ''
    at = at + 1
    do while (at < len(line) .and. line(at:at) /= '"')
      if (line(at:at) /= '\') then
        text = text // line(at:at)
        at = at + 1
      else if (line(at + 1:at + 1) /= 'u') then
        code = index('"\/bfnrt', line(at + 1:at + 1))
        text = text // meanings(code:code)
        at = at + 2
      else
        read (line(at + 2:at + 5), '(z4)') code
        if (code >= 2048) then
          text = text // char(224 + code / 4096) // char(128 + mod(code / 64, 64))
        else if (code >= 128) then
          text = text // char(192 + code / 64)
        end if
        text = text // char(merge(code, 128 + mod(code, 64), code < 128))
        at = at + 6
      end if
    end do
    at = at + 1
  end subroutine

  subroutine get_real(name, value, default)
    character(*), intent(in) :: name
    real(dp), intent(out) :: value
    real(dp), intent(in), optional :: default
    character(:), allocatable :: text
    integer :: status
    value = 0
    if (present(default)) value = default
    if (.not. found(name, text, present(default))) return
    read (text, *, iostat=status) value
    ! A list-directed read would stop at a separator, and take 1,5 for 1.
    if (status /= 0 .or. scan(text, ' ,;/*') > 0) call fail(name // ' must be a number')
  end subroutine

  subroutine get_integer(name, value, default)
    character(*), intent(in) :: name
    integer, intent(out) :: value
    integer, intent(in), optional :: default
    real(dp) :: number
    if (present(default)) then
      call get_real(name, number, real(default, dp))
    else
      call get_real(name, number)
    end if
    value = 0
    if (abs(number) <= huge(value)) value = int(number)
    if (.not. abs(number - value) <= 0) call fail(name // ' must be a whole number that fits an integer')
  end subroutine

  subroutine get_logical(name, value, default)
    character(*), intent(in) :: name
    logical, intent(out) :: value
    logical, intent(in), optional :: default
    character(:), allocatable :: text
    value = .false.
    if (present(default)) value = default
    if (.not. found(name, text, present(default))) return
    value = text == 'true'
    if (.not. value .and. text /= 'false') call fail(name // ' must be true or false')
  end subroutine

  subroutine get_text(name, value, default)
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: value
    character(*), intent(in), optional :: default
    if (found(name, value, present(default))) return
    value = ''
    if (present(default)) value = default
  end subroutine

  function quoted(text)
    character(*), intent(in) :: text
    character(:), allocatable :: quoted
    character(6) :: escape
    integer :: i
    quoted = '"'
    do i = 1, len_trim(text)
      escape = text(i:i)
      if (ichar(text(i:i)) < 32 .or. scan(text(i:i), '"\') > 0) write (escape, '(a,z4.4)') '\u', ichar(text(i:i))
      quoted = quoted // escape(:max(1, len_trim(escape)))
    end do
    quoted = quoted // '"'
  end function

  subroutine put_json(name, json)
    character(*), intent(in) :: name, json
    if (.not. has_failed) answer = answer // ',' // quoted(name) // ':' // trim(json)
  end subroutine

  subroutine put_real(name, value)
    character(*), intent(in) :: name
    real(dp), intent(in) :: value
    character(24) :: json
    write (json, '(es24.16e3)') value
    call put_json(name, json)
  end subroutine

  subroutine put_array(name, values)
    character(*), intent(in) :: name
    real(dp), intent(in) :: values(:)
    character(:), allocatable :: json
    json = repeat(' ', 25 * size(values) + 1)
    write (json, '(*(es24.16e3,:,","))') values
    call put_json(name, '[' // trim(json) // ']')
  end subroutine

  subroutine put_integer(name, value)
    character(*), intent(in) :: name
    integer, intent(in) :: value
    character(24) :: json
    write (json, '(i0)') value
    call put_json(name, json)
  end subroutine

  subroutine put_logical(name, value)
    character(*), intent(in) :: name
    logical, intent(in) :: value
    call put_json(name, merge('true ', 'false', value))
  end subroutine

  subroutine put_text(name, value)
    character(*), intent(in) :: name, value
    call put_json(name, quoted(value))
  end subroutine
end module
