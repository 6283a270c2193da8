// Package compat holds the tests behind docs/compatibility.md: files that earlier
// versions wrote still work, a cluster can be upgraded while it serves, and no
// public name disappears or changes. They drive the real program.
//
// It also checks that the program stays fit for each system that it is released for.
package compat
