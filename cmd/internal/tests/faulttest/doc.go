// Package faulttest holds no code but tests. They run real clusters of the real
// program, break them from outside with signals, proxies and changes to their files,
// and check what the clients were told. For wrong clocks and failing disks they build
// the program with testdata/injected laid over it. docs/guarantees.md says what each one proves.
//
// The tests that run nodes need the signals of Unix, and those of overload need Linux.
package faulttest
