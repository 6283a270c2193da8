package scripts

import (
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func standardPipes() (io.Reader, io.Writer) { return os.Stdin, os.Stdout }

func ownProgram() (string, error) { return os.Executable() }

// limitMemory puts this process in a job that may commit only so much.
func limitMemory(bytes uint64) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	jobLimits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_PROCESS_MEMORY
	jobLimits.ProcessMemoryLimit = uintptr(bytes)
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&jobLimits)), uint32(unsafe.Sizeof(jobLimits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// jobLimits is passed by a bare address, so it must not live on a stack, which can move.
var jobLimits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

func awaitBriefly(*os.File) {}
