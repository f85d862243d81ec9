#include "textflag.h"

// gettime is C's clock_gettime(DI clock, SI *timespec).
TEXT gettime<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  $228, AX // SYS_clock_gettime
	SYSCALL
	TESTL DI, DI   // CLOCK_REALTIME is 0
	JNE   done
	MOVQ  ·offset(SB), CX
	MOVQ  (CX), CX
	ADDQ  CX, (SI)

done:
	RET

TEXT ·install(SB), NOSPLIT, $0
	LEAQ gettime<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET
