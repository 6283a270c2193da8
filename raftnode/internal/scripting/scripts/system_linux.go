package scripts

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ownProgram names the running build even after an upgrade has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// limitMemory lets the address space grow by so much. RLIMIT_DATA would not do:
// Linux lets through any one mapping over space that is reserved, as Go's are.
func limitMemory(bytes uint64) error {
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(sizes), &pages); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+bytes)
	return unix.Setrlimit(unix.RLIMIT_AS, &limit)
}
