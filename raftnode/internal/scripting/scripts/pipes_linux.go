package scripts

import (
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// briefWait is how long a worker waits for its parent without telling Go's scheduler.
const briefWait = 100 * time.Millisecond

// A busyPipe is a worker's end of a pipe, used behind the scheduler's back. Told of
// each system call, that would hand the work from thread to thread, which takes two
// fifths of a busy worker's time. Nothing else needs to run while the worker waits.
// With plain files in its place, BenchmarkCall in raftnode is a fifth slower.
type busyPipe struct {
	file *os.File
	fd   uintptr
}

func standardPipes() (io.Reader, io.Writer) {
	return busyPipe{os.Stdin, os.Stdin.Fd()}, busyPipe{os.Stdout, os.Stdout.Fd()}
}

// Read leaves a long wait to the scheduler, so that an idle worker sleeps soundly.
func (p busyPipe) Read(buffer []byte) (int, error) {
	if p.await() {
		if count := p.move(unix.SYS_READ, buffer); count > 0 {
			return count, nil
		}
	}
	return p.file.Read(buffer)
}

func (p busyPipe) await() bool {
	poll, left := unix.PollFd{Fd: int32(p.fd), Events: unix.POLLIN}, unix.NsecToTimespec(int64(briefWait))
	for {
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&left)), 0, 0, 0)
		if errno != unix.EINTR { // the scheduler signals every few milliseconds; the kernel counts left down
			return ready == 1
		}
	}
}

func (p busyPipe) Write(buffer []byte) (int, error) {
	count := p.move(unix.SYS_WRITE, buffer)
	if count == len(buffer) {
		return count, nil
	}
	rest, err := p.file.Write(buffer[count:])
	return count + rest, err
}

// move returns how many bytes a read or a write moved. After an error that is
// none, and the file's own method meets the error again and reports it.
func (p busyPipe) move(call uintptr, buffer []byte) int {
	count, _, _ := unix.RawSyscall(call, p.fd, uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)))
	return max(int(count), 0)
}

// lineWait covers the run of a small script.
const lineWait = 500 * time.Microsecond

// awaitBriefly has the parent's own thread wait for a worker's output. A busy scheduler would look
// at the pipe only when it runs out of other work, and a line of calls would lose that time at each.
func awaitBriefly(output *os.File) {
	if raw, err := output.SyscallConn(); err == nil { // The read that follows meets any error again.
		_ = raw.Control(func(fd uintptr) {
			_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, new(unix.NsecToTimespec(int64(lineWait))), nil)
		})
	}
}
