"""What a process group and its watchdog are elsewhere: a job object."""

import sys

if sys.platform == "win32":
    import ctypes
    import struct
    import weakref
    from ctypes import wintypes

    SUSPENDED = 4  # a program that is created so can start nothing before it is in its job
    _KILL_ON_CLOSE, _EXTENDED_LIMITS, _ALL_ACCESS = 0x2000, 9, 0x1F0FFF
    _LIMITS = struct.Struct("16xI124x" if sys.maxsize > 2**32 else "16xI92x")  # the flags alone

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

    def _checked(answer: int | None) -> int:
        if not answer:
            raise ctypes.WinError(ctypes.get_last_error())
        return answer

    class Job:
        """All in it are killed when this process dies, until `release` is called."""

        def __init__(self) -> None:
            self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            weakref.finalize(self, _kernel.CloseHandle, self._handle)
            self._limit(_KILL_ON_CLOSE)

        def take_and_resume(self, pid: int) -> None:
            process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_ALL_ACCESS, False, pid)))
            try:
                _checked(_kernel.AssignProcessToJobObject(self._handle, process))
                ctypes.WinDLL("ntdll").NtResumeProcess(process)
            finally:
                _kernel.CloseHandle(process)

        def kill(self) -> None:
            _checked(_kernel.TerminateJobObject(self._handle, 1))

        def release(self) -> None:
            self._limit(0)

        def _limit(self, flags: int) -> None:
            limits = _LIMITS.pack(flags)
            _checked(
                _kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, limits, len(limits))
            )
