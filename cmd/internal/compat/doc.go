// Package compat holds the tests behind docs/compatibility.md: files that earlier
// versions wrote still work, and no public name disappears or changes. They drive
// the real program, and know none of its formats.
//
// It also checks that the program stays fit for each system that it is released for.
package compat
